#include "tests/archive/tamper.h"

#include <stdio.h>

const char *copy_of(struct bytes bytes, const char *name)
{
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    REQUIRE(file);
    CHECK(fwrite(bytes.data, 1, bytes.size, file) == bytes.size);
    REQUIRE(fclose(file) == 0);
    return path;
}

hid_t tamper_open(const char *path)
{
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    REQUIRE(file >= 0);
    return file;
}

void tamper_set_attribute(const char *path, const char *name, hid_t type, const void *value)
{
    hid_t file = tamper_open(path), space = H5Screate(H5S_SCALAR);
    CHECK(H5Adelete(file, name) >= 0);
    hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    CHECK(H5Awrite(attribute, type, value) >= 0);
    H5Aclose(attribute);
    H5Sclose(space);
    H5Fclose(file);
}

void tamper_set_text(const char *path, const char *name, const char *value)
{
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, strlen(value) + 1);
    H5Tset_cset(text, H5T_CSET_UTF8);
    tamper_set_attribute(path, name, text, value);
    H5Tclose(text);
}

void tamper_drop_lightmaps(const char *path)
{
    tamper_set_text(path, "denoiser", "");
    hid_t file = tamper_open(path);
    CHECK(H5Ldelete(file, "lightmaps", H5P_DEFAULT) >= 0);
    H5Fclose(file);
}

double *tamper_read(hid_t file, const char *name, size_t *count)
{
    hid_t set = H5Dopen2(file, name, H5P_DEFAULT), space = H5Dget_space(set);
    REQUIRE(set >= 0);
    *count = H5Sget_simple_extent_npoints(space);
    double *values = test_keep(allocate(*count, sizeof *values), free);
    CHECK(H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Sclose(space);
    H5Dclose(set);
    return values;
}

void tamper_write(hid_t file, const char *name, const double *values)
{
    hid_t set = H5Dopen2(file, name, H5P_DEFAULT);
    CHECK(H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(set);
}
