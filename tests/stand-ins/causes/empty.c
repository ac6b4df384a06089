/* A library that matters only by its name, such as libxpmem or libcudart. */
int stand_in;
