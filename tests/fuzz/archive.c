/* Changes the numbers in an archive, keeping its checksums sound, and loads it. */
#include <hdf5.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/pipeline/saved_bake.h"

/* An input is a list of these. */
struct edit {
    uint8_t array, attribute; /* From 128 on, an attribute is changed in place of the array. */
    uint16_t element;
    unsigned char bytes[4];
};

static struct bytes original;
static char **arrays, path[] = "/tmp/lightfarm-fuzz-XXXXXX";
static size_t array_count;
static int descriptor;

static herr_t note_array(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)link, (void)context;
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    if (H5Iget_type(object) == H5I_DATASET)
        APPEND(arrays, array_count, text_format("%s", name));
    return H5Oclose(object);
}

static void remove_file(void)
{
    unlink(path);
}

static void start(void)
{
    static const char name[] = "tests/archive/format1.h5";
    struct error error;
    descriptor = mkstemp(path);
    atexit(remove_file);
    if (!file_read(name, 1 << 20, &original, &error))
        abort();
    hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_array, NULL);
    H5Fclose(file);
}

static void overwrite(unsigned char *data, size_t size, struct edit edit)
{
    for (size_t i = 0; size && i < sizeof edit.bytes; i++)
        data[(sizeof edit.bytes * edit.element + i) % size] = edit.bytes[i];
}

static void edit_array(hid_t file, struct edit edit)
{
    hid_t set = H5Dopen2(file, arrays[edit.array % array_count], H5P_DEFAULT);
    hid_t type = H5Dget_type(set), space = H5Dget_space(set);
    size_t size = H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    unsigned char *data = allocate(size, 1);
    H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    overwrite(data, size, edit);
    H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    free(data);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(set);
}

static void edit_attribute(hid_t file, struct edit edit)
{
    static const char *const groups[] = {"/", "/environment", "/pilot"};
    hid_t group = H5Gopen2(file, groups[edit.array % COUNT_OF(groups)], H5P_DEFAULT);
    hid_t attribute =
        H5Aopen_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, edit.attribute % 32, H5P_DEFAULT, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    unsigned char data[64];
    if (H5Aread(attribute, type, data) >= 0) {
        overwrite(data, H5Tget_size(type), edit);
        H5Awrite(attribute, type, data);
    }
    H5Tclose(type);
    H5Aclose(attribute);
    H5Gclose(group);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!arrays)
        start();
    if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, original.data, original.size, 0) < 0)
        abort();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    for (struct edit edit; size >= sizeof edit; data += sizeof edit, size -= sizeof edit) {
        memcpy(&edit, data, sizeof edit);
        (edit.attribute >= 128 ? edit_attribute : edit_array)(file, edit);
    }
    H5Fclose(file);

    struct saved_bake bake = {0};
    struct summary summary;
    struct error error;
    if (archive_summarise(path, &summary, &error) && saved_bake_load_groups(path, &bake, &error))
        json_decref(summary_json(&summary));
    summary_free(&summary);
    saved_bake_free(&bake);
    return 0;
}
