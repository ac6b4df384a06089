#include "why/layer.h"

const struct why_layer why_layer_SCIF = {0};
