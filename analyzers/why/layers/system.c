#include "why/layer.h"

const struct why_layer why_layer_SYSTEM = {0};
