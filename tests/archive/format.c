/* Tests what an archive holds, as other programs and later releases will read it. */
#include <unistd.h>

#include "coordinator/archive/h5_file.h"
#include "tests/archive/tamper.h"

static void check_array(hid_t file, const char *name, hid_t wanted_type, const char *wanted_shape)
{
    hid_t set = H5Dopen2(file, name, H5P_DEFAULT), type = H5Dget_type(set), space = H5Dget_space(set);
    hsize_t sizes[H5S_MAX_RANK];
    const char *shape = "";
    for (int i = 0, rank = H5Sget_simple_extent_dims(space, sizes, NULL); i < rank; i++)
        shape = test_text("%s%s%llu", shape, i ? " " : "", (unsigned long long)sizes[i]);
    CHECK_THAT(H5Tequal(type, wanted_type) > 0 && strcmp(shape, wanted_shape) == 0, "%s is [%s]", name, shape);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(set);
}

TEST(archive, results_are_plain_arrays)
{
    const struct baked *baked = bake_job(small_job(RICH_KEYS), "cpu");
    struct page page = baked->bake.unwrapped.atlas.pages[0];
    hid_t file = tamper_open(baked->archive);
    check_array(file, "/lightmaps/0000/irradiance", H5T_IEEE_F32LE, test_text("%u %u 3", page.height, page.width));
    check_array(file, "/lightmaps/0000/samples", H5T_STD_U32LE, test_text("%u %u", page.height, page.width));
    check_array(file, "/lightmaps/0000/shadowmask", H5T_IEEE_F32LE, test_text("%u %u 4", page.height, page.width));
    check_array(file, "/texels/tail", H5T_IEEE_F32LE, test_text("%u 7 4", baked->bake.unwrapped.layout.texel_count));
    check_array(file, "/probes/positions", H5T_IEEE_F32LE, "2 3");
    check_array(file, "/probes/valid", H5T_STD_U8LE, "2");
    check_array(file, "/probes/sh", H5T_IEEE_F32LE, "2 9 3");

    size_t count;
    const double *positions = tamper_read(file, "/probes/positions", &count);
    CHECK_COLOUR(((vec3){positions[3], positions[4], positions[5]}), ((vec3){-0.5f, 0.2f, -0.5f}), 0, 1e-6);
    const double *valid = tamper_read(file, "/probes/valid", &count), *sh = tamper_read(file, "/probes/sh", &count);
    CHECK(valid[0] == 1 && valid[1] == 0);
    CHECK(sh[0] > 0 && sh[3] > 0 && sh[3] == baked_harmonic(baked, 0, 1).x); /* The lamp is above. */
    H5Fclose(file);
}

TEST(archive, sums_alone_give_the_same_lightmaps_with_every_input_gone)
{
    const char *job = small_job(RICH_KEYS "denoise: filter\nlightmap_size: 24");
    const struct baked *finished = bake_job(job, "cpu");
    REQUIRE(finished->bake.lightmaps.page_count > 1);
    const char *killed = copy_of(test_read(finished->archive), "killed.h5");
    tamper_drop_lightmaps(killed);
    REQUIRE(unlink(job) == 0 && unlink(test_path("yard.glb")) == 0);
    const struct baked *opened = baked_open(killed);
    CHECK(json_is_null(json_object_get(opened->info, "denoiser")));
    CHECK(strcmp(json_string_value(json_object_get(finished->info, "denoiser")), "filter") == 0);
    CHECK(same_irradiance(opened, finished));
    CHECK_STATUS(RUN(LIGHTFARM, "export", killed, "-o", test_path("out")), 0);
}

static void reverse_rows(hid_t file, const char *name, size_t rows)
{
    size_t count;
    const double *values = tamper_read(file, name, &count);
    double *reversed = test_keep(allocate(count, sizeof *reversed), free);
    for (size_t row = 0, width = count / rows; row < rows; row++)
        memcpy(reversed + row * width, values + (rows - 1 - row) * width, width * sizeof *values);
    tamper_write(file, name, reversed);
}

/* As if another release had numbered them otherwise, and had found one texel where this one finds another. */
TEST(archive, texels_are_known_by_their_places)
{
    static const char *const columns[] = {"page", "x", "y", "sites", "lift", "flags", "samples", "whole", "tail"};
    const char *job = small_job("samples: 20"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive), 0);
    json_t *before = info_of(archive);
    size_t count = (size_t)info_number(before, "texels");
    hid_t file = tamper_open(archive);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        reverse_rows(file, test_text("/texels/%s", columns[i]), count);
    H5Fclose(file);
    tamper_set_text(archive, "build", "another");
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK_SAME_DIGEST(info_of(archive), before);
    CHECK(latest_paths(info_of(archive)) == 0);

    file = tamper_open(archive);
    double *xs = tamper_read(file, "/texels/x", &count);
    xs[count / 2] = 60000;
    tamper_write(file, "/texels/x", xs);
    H5Fclose(file);
    tamper_set_text(archive, "build", "another");
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK(latest_paths(info_of(archive)) == 20);
}

#define PROBES_ALONE \
    "texels_per_unit: default\nobjects: [{match: '*', lightmap: false}]\nprobes: {positions: [[0, 0.5, 0]]}\n"

TEST(archive, a_bake_of_probes_alone_resumes)
{
    const char *job = test_job(small_scene("yard.glb", 10), PROBES_ALONE "samples: 64"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=32"), 0);
    hid_t file = tamper_open(archive);
    CHECK(H5Lexists(file, "/pilot/guide", H5P_DEFAULT) == 0);
    H5Fclose(file);
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}

/* As release 1.0.0 wrote it for a bake of probes alone. */
TEST(archive, a_guide_with_an_infinite_scale_is_dropped)
{
    const char *job = test_job(small_scene("yard.glb", 10), PROBES_ALONE "samples: 64"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=32"), 0);
    hid_t file = tamper_open(archive), scalar = H5Screate(H5S_SCALAR);
    hid_t guide = H5Gcreate2(file, "/pilot/guide", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t scale = H5Acreate2(guide, "scale", H5T_IEEE_F32LE, scalar, H5P_DEFAULT, H5P_DEFAULT);
    CHECK(H5Awrite(scale, H5T_NATIVE_FLOAT, &(float){INFINITY}) >= 0);
    H5Aclose(scale);
    H5Gclose(guide);
    H5Sclose(scalar);
    H5Fclose(file);
    CHECK_SAYS(BAKE(job, archive), "resuming");
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}

/* Reading goes through HDF5's own filter. Words of all ones make the sums largest, and multiples of the modulus. */
TEST(archive, hdf5_accepts_the_checksums_of_any_size_and_content)
{
    static const size_t sizes[] = {1, 2, 15, 16, 17, 4095, 4096, 4099, 65535 * 2, (1 << 20) + 1, (3 << 20) + 5};
    static const struct h5_row row = {.element = ELEMENT_U8};
    const char *path = test_path("arrays.h5");
    for (int content = 0; content < 3; content++)
        for (const size_t *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
            uint8_t *bytes = allocate(*size, 1);
            for (size_t i = 0; content && i < *size; i++)
                bytes[i] = content == 1 ? 0xff : hash(i);
            struct error error;
            struct h5_file *h5 = h5_create(path, path, NULL, &error);
            h5_write(h5, "bytes", row, *size, bytes);
            CHECK(h5_close(h5));
            h5 = h5_open(path, &error);
            uint8_t *read = h5_read(h5, "bytes", row, *size);
            CHECK_THAT(h5_close(h5) && memcmp(read, bytes, *size) == 0, "%zu bytes of kind %d", *size, content);
            free(read);
            free(bytes);
        }
}

TEST(archive, an_array_that_is_written_in_steps_has_only_rows_that_were_ready)
{
    enum { COUNT = 1000003 }; /* four chunks */
    static const size_t steps[] = {0, 0, 7, 250001, 250001, 800000, COUNT - 1, COUNT, COUNT};
    const struct h5_row row = {.element = ELEMENT_U32};
    uint32_t *rows = test_keep(allocate(COUNT, sizeof *rows), free);
    const char *path = test_path("steps.h5");
    struct error error;
    struct h5_file *h5 = h5_create(path, path, NULL, &error);
    for (size_t step = 1; step < COUNT_OF(steps); step++) {
        for (size_t i = steps[step - 1]; i < steps[step]; i++)
            rows[i] = i + 1;
        h5_write_step(h5, "rows", row, COUNT, rows, (struct h5_step){steps[step - 1], steps[step]});
    }
    CHECK(h5_close(h5));
    h5 = h5_open(path, &error);
    const uint32_t *read = test_keep(h5_read(h5, "rows", row, COUNT), free);
    CHECK(h5_close(h5) && memcmp(read, rows, COUNT * sizeof *rows) == 0);
}

/* Release 1.0.0 took `denoise: oidn`. */
TEST(archive, one_whose_job_asked_for_open_image_denoise_still_opens)
{
    const char *archive = bake_job(small_job("samples: 16\ndenoise: auto"), "cpu")->archive;
    hid_t file = tamper_open(archive), keys = H5Dopen2(file, "/job/keys", H5P_DEFAULT), type = H5Dget_type(keys);
    char *text = test_keep(allocate(H5Tget_size(type) + 1, 1), free);
    H5Dread(keys, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text);
    char *word = strstr(strstr(text, "denoise"), "auto");
    for (int i = 0; i < 4; i++)
        word[i] = "oidn"[i];
    CHECK(H5Dwrite(keys, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0);
    H5Tclose(type), H5Dclose(keys), H5Fclose(file);
    CHECK(baked_open(archive)->bake.job.denoise == DENOISE_FILTER);
}
