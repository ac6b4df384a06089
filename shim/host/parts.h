/* What the files of this folder, and the system layer, share. */
#ifndef FT_HOST_PARTS_H
#define FT_HOST_PARTS_H

#include "core/text.h"
#include "record/facts.h"

#include <stdbool.h>
#include <stdint.h>

/* Room for a sysfs attribute, and for a path in sysfs or procfs. */
enum { FT_ATTRIBUTE_SIZE = 256, FT_SHORT_PATH_SIZE = 512 };

#define FT_RDMA_DEVICES "/sys/class/infiniband"

void ft_record_environment(void);
void ft_record_parameter_files(void);
void ft_record_early_load_failures(void);
void ft_record_library_copies(const char *soname, const char *stem, const char *loaded_path);
void ft_record_process(void);
void ft_record_cpus(void);
void ft_record_cpu_time(const char *when);
void ft_record_shm(void);
void ft_record_shm_segments(void);
void ft_record_device_nodes(void);

void ft_record_rdma_devices(void);
void ft_record_port_counters(const char *when, int first_device, int last_device);
void ft_record_adapters(void);
void ft_record_interfaces(void);
void ft_record_cpu_model(void);
void ft_record_machine(void);

/* Adds `value`, redacted if `name` is a secret's, and records the setting. */
void ft_record_setting(const char *name, const char *value, struct ft_details *details);

/* Whether /dev/shm had so little room at the start that its segments are worth some effort to find. */
bool ft_shm_is_tight(void);

/* Records a file in /dev/shm that a fabric library made or mapped. */
void ft_record_shm_segment(uint64_t inode, uint64_t size);

/* Whether a path or file name is that of an MPI, fabric or GPU library, or of one of their plug-ins. */
bool ft_is_fabric_library(const char *path);

/* The folder that the loader found "libucs", "libfabric" or "libopen-pal" in, or NULL if it is not loaded. */
const char *ft_library_folder(const char *stem);

/* Adds the text of the file `folder`/`file` as a detail, if it can be read. */
void ft_detail_file(struct ft_details *details, const char *key, const char *folder, const char *file);

/* The last part of what the link `folder`/`link` points to, or "". Fills and returns `name`. */
const char *ft_link_target(char name[static FT_ATTRIBUTE_SIZE], const char *folder, const char *link);

/* The number after `key` in text such as /proc/self/status, or -1. */
int64_t ft_number_after(const char *text, const char *key, int base);

/* A list between commas. An item that does not fit is left out. */
struct ft_list {
    char text[FT_DETAILS_SIZE / 2];
};
FT_PRINTF(2, 3) void ft_list_add(struct ft_list *list, const char *format, ...);

#endif
