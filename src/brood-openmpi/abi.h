/* What the component uses of Open MPI's binary interface. It is built without Open MPI's headers,
 * as one file serves every installation. These layouts are the same in versions 4.0 to 5.0. */
#pragma once

#include <stdint.h>

enum {
    OPAL_SUCCESS = 0,
    OPAL_ERR_NOT_AVAILABLE = -16,
    MCA_REGISTER_ALL = 1,
    MCA_TYPE_STRING = 5,
    MCA_INFO_LEVEL_9 = 8,
    MCA_SCOPE_READONLY = 1,
};

struct mca_version {
    int major, minor, release;
};

/* mca_base_component_2_1_0_t, and the mca_base_component_data_t that always follows it. */
struct mca_component {
    struct mca_version mca_version;
    char project[16];
    struct mca_version project_version;
    char framework[32];
    struct mca_version framework_version;
    char name[64];
    struct mca_version version;
    int (*open)(void), (*close)(void), (*query)(void **module, int *priority);
    int (*register_parameters)(void);
    int32_t flags;
    char reserved[28];
    uint32_t metadata;
    char reserved_data[32];
};

typedef int mca_register_function(int flags);
typedef int mca_close_function(void);

/* The start of mca_base_framework_t. */
struct mca_framework {
    const char *project, *name, *description;
    mca_register_function *register_parameters;
    void *open;
    mca_close_function *close;
    int flags, references;
    const void *static_components;
    char *selection; /* NULL, or from malloc() */
};
