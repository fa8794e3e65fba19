/* Tests that damaged archives, and files that are not archives, are refused. */
#include "coordinator/pipeline/saved_bake.h"
#include "tests/archive/tamper.h"

/* HDF5 1.10 leaks an object header whose checksum fails. The leak sanitizer asks for this by name. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libhdf5";
}

static void check_refused(const char *job, const char *path, const char *cause)
{
    struct bytes before = test_read(path);
    const struct command *commands[] = {BAKE(job, path), BAKE(job, path, "--overwrite", "--set", "seed=2"),
                                        RUN(LIGHTFARM, "info", path, "--verify")};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        CHECK_STATUS(commands[i], 2);
        CHECK_SAYS(commands[i], path);
        CHECK_SAYS(commands[i], cause);
    }
    CHECK(file_holds(path, before) && !litter_is_left());
}

TEST(archive, what_is_not_a_sound_one_is_named_and_left_alone)
{
    const char *job = small_job("samples: 16");
    struct bytes sound = test_read(bake_job(job, "cpu")->archive);
    check_refused(job, test_write("notes.h5", "my notes\n"), "not a Lightfarm archive");
    check_refused(job, test_write("empty.h5", ""), "not a Lightfarm archive");
    H5Fclose(H5Fcreate(test_path("foreign.h5"), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    check_refused(job, test_path("foreign.h5"), "not a Lightfarm archive");
    check_refused(job, copy_of((struct bytes){sound.data, sound.size - 1}, "cut.h5"), "cut short");

    const char *newer = copy_of(sound, "newer.h5");
    tamper_set_attribute(newer, "format_version", H5T_NATIVE_INT64, &(int64_t){2});
    check_refused(job, newer, "has format 2, and this Lightfarm reads format 1");

    unsigned char *glb = memmem(sound.data, sound.size, "glTF", 4);
    REQUIRE(glb);
    glb[100] ^= 1;
    check_refused(job, copy_of(sound, "flipped.h5"), "/scene/glb does not match its checksum");
}

/* The library reads an array of one chunk, and our own code reads larger ones. */
TEST(archive, an_array_of_many_chunks_is_read_whole_and_checked)
{
    const char *job = small_job("samples: 1\nbounces: 0\nlayers: [directional]"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "texels_per_unit=80"), 0);
    json_t *first = info_of(archive);
    CHECK_STATUS(BAKE(job, archive, "--set", "texels_per_unit=80", "--set", "target_error=0.5"), 0);
    CHECK_SAME_DIGEST(info_of(archive), first);
    hid_t file = tamper_open(archive), sums = H5Dopen(file, "texels/tail", H5P_DEFAULT), space = H5Dget_space(sums);
    haddr_t address = 0;
    REQUIRE(H5Dget_chunk_info(sums, space, 1, NULL, NULL, &address, NULL) >= 0 && address != HADDR_UNDEF);
    H5Sclose(space);
    H5Dclose(sums);
    H5Fclose(file);
    struct bytes damaged = test_read(archive);
    damaged.data[address + 1000] ^= 1;
    archive = copy_of(damaged, "damaged.h5");
    CHECK_SAYS(RUN(LIGHTFARM, "info", archive, "--verify"), "/texels/tail does not match its checksum");
    CHECK_SAYS(BAKE(job, archive, "--set", "texels_per_unit=80", "--set", "target_error=0.5", "--update"),
               "/texels/tail does not match its checksum");
}

/* Loads an archive and gives its digest and its light. Returns false if it is refused as bad input. */
static bool try_loading(const char *path, char digest[DIGEST_SIZE], double *light)
{
    struct saved_bake bake = {0};
    struct error error = {0};
    bool loaded = saved_bake_load(path, &bake, &error);
    CHECK_THAT(loaded || (error.fault == FAULT_INPUT && strstr(error.message, path)), "%s", error.message);
    *light = 0;
    if (loaded) {
        sums_digest(bake.progress, 1, digest);
        for (size_t i = 0; i < (size_t)bake.lightmaps.pages->width * bake.lightmaps.pages->height; i++)
            *light += brightness(bake.lightmaps.pages->irradiance[i]);
    }
    saved_bake_free(&bake);
    return loaded;
}

TEST(archive, a_flipped_bit_is_refused_or_harmless)
{
    const char *path = bake_job(small_job(RICH_KEYS), "cpu")->archive;
    tamper_drop_lightmaps(path);
    struct bytes bytes = test_read(path);
    char wanted[DIGEST_SIZE], digest[DIGEST_SIZE];
    double wanted_light, light;
    REQUIRE(try_loading(path, wanted, &wanted_light));
    unsigned short random[3] = {4, 5, 6};
    unsigned refused = 0;
    for (int round = 0; round < 150; round++) {
        size_t bit = nrand48(random) % (8 * bytes.size);
        bytes.data[bit / 8] ^= 1 << bit % 8;
        if (try_loading(copy_of(bytes, "flipped.h5"), digest, &light))
            CHECK_THAT(strcmp(digest, wanted) == 0 && light == wanted_light, "bit %zu changed the bake", bit);
        else
            refused++;
        bytes.data[bit / 8] ^= 1 << bit % 8;
    }
    CHECK(refused > 50);
}

struct array_names {
    const char **texts;
    size_t count;
};

static herr_t note_numbers(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    struct array_names *names = context;
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    hid_t type = H5Iget_type(object) == H5I_DATASET ? H5Dget_type(object) : H5Tcopy(H5T_C_S1);
    if (H5Tget_class(type) != H5T_STRING)
        APPEND(names->texts, names->count, test_text("%s", name));
    H5Tclose(type);
    return H5Oclose(object);
}

/* The checksums are valid, so only the checks of the values can catch these. The sanitizers make this test most
 * useful. */
TEST(archive, no_number_in_it_is_trusted)
{
    const char *path = bake_job(small_job(RICH_KEYS), "cpu")->archive;
    tamper_drop_lightmaps(path);
    struct bytes sound = test_read(path);
    struct array_names names = {0};
    hid_t file = tamper_open(path);
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_numbers, &names);
    H5Fclose(file);
    test_keep(names.texts, free);
    CHECK(names.count > 40);

    static const double wild[] = {0, 7, 4e9, -INFINITY};
    for (size_t i = 0; i < names.count * COUNT_OF(wild); i++) {
        const char *name = names.texts[i / COUNT_OF(wild)], *copy = copy_of(sound, "wild.h5");
        size_t count;
        file = tamper_open(copy);
        double *values = tamper_read(file, name, &count), light;
        values[0] = values[count - 1] = wild[i % COUNT_OF(wild)];
        tamper_write(file, name, values);
        H5Fclose(file);
        if (try_loading(copy, (char[DIGEST_SIZE]){0}, &light))
            CHECK_THAT(isfinite(light), "%g in %s spoils the light", values[0], name);
    }
}

TEST(archive, it_cannot_point_into_another_file)
{
    const char *other = bake_job(small_job("samples: 1"), "cpu")->archive;
    for (const char *const *name = WORDS("/scene", "/scene/glb"); *name; name++) {
        const char *path = copy_of(test_read(other), "pointing.h5");
        hid_t file = tamper_open(path);
        CHECK(H5Ldelete(file, *name, H5P_DEFAULT) >= 0);
        CHECK(H5Lcreate_external(other, *name, file, *name, H5P_DEFAULT, H5P_DEFAULT) >= 0);
        H5Fclose(file);
        CHECK_STATUS(RUN(LIGHTFARM, "export", path, "-o", test_path("out")), 2);
    }
}
