/* A network plug-in that loads, and has no device to offer. */
const int stand_in_devices = 0;
