/* The inside of an open file, which only h5_file.c, h5_reading.c and h5_writing.c use. */
#pragma once

#include <hdf5.h>

#include "coordinator/archive/h5_file.h"

enum { MOST_DIMENSIONS = 3 };

struct h5_file {
    hid_t file, group;
    hid_t group_access, set_access; /* neither follows a link to another file */
    char *name;
    char root[128], place[256]; /* as h5_set_root left it; the group's whole path */
    size_t file_size;           /* when reading; no array in the file can be larger */
    bool writing, failed;
    struct error *error;

    /* When writing: */
    size_t dirty_bytes;           /* written since the disk was last given work */
    const atomic_bool *cancelled; /* or NULL */
};

/* The caller closes it. */
hid_t h5_type_of(struct h5_row row);

/* Returns the rank. */
int h5_shape_of(struct h5_row row, size_t count, hsize_t sizes[MOST_DIMENSIONS]);

/* Checks the result of an HDF5 call that writes. On a full disk, any one of them may be the only one to fail. */
void h5_check_write(struct h5_file *h5, hid_t result);

/* Returns the system's descriptor of a file that is being written, or -1. */
int h5_descriptor_of(struct h5_file *h5);
