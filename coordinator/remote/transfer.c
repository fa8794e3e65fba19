#include "coordinator/remote/transfer.h"

#include <fts.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/remote/channel.h"

#define BLOCKS REMOTE_STATE "/blocks"

/* Returns an object with each block of the files under its hash. The caller owns it. */
static json_t *distinct_blocks(json_t *files)
{
    json_t *distinct = json_object(), *blocks;
    const char *path;
    json_object_foreach (files, path, blocks) {
        for (size_t i = 0; i < json_array_size(blocks); i++)
            json_object_set(distinct, block_hash(json_array_get(blocks, i)), json_array_get(blocks, i));
    }
    return distinct;
}

static char *block_path(const char *hash)
{
    return text_format(BLOCKS "/%s", hash);
}

static json_t *missing_hashes(json_t *distinct)
{
    json_t *missing = json_array(), *block;
    const char *hash;
    json_object_foreach (distinct, hash, block) {
        char *path = block_path(hash);
        if (access(path, F_OK) != 0)
            json_array_append_new(missing, json_string(hash));
        free(path);
    }
    return missing;
}

static bool receive_block(const json_t *block, struct error *error)
{
    char *path = block_path(block_hash(block));
    size_t size = block_size(block);
    void *data = allocate(size, 1);
    bool kept = channel_receive(data, size, error) && file_write(path, data, size, error);
    free(data);
    free(path);
    return kept;
}

bool transfer_receive_blocks(const struct request *request, struct error *error)
{
    json_t *distinct = distinct_blocks(request->files), *missing = missing_hashes(distinct);
    bool done = folder_make(BLOCKS, error) && channel_send(json_pack("{s:O}", "want", missing), NULL, 0, error);
    for (size_t i = 0; done && i < json_array_size(missing); i++)
        done = receive_block(json_object_get(distinct, json_string_value(json_array_get(missing, i))), error);
    json_decref(missing);
    json_decref(distinct);
    return done;
}

static bool append_block(const json_t *block, struct bytes *file, struct error *error)
{
    char *path = block_path(block_hash(block));
    struct bytes part = {0};
    bool found = file_read(path, LARGEST_BLOCK, &part, error);
    if (found) {
        file->data = reallocate(file->data, file->size + part.size, 1);
        memcpy(file->data + file->size, part.data, part.size);
        file->size += part.size;
    }
    free(part.data);
    free(path);
    return found;
}

static bool write_file(const char *path, const json_t *blocks, struct error *error)
{
    char *folder = path_beside(path, ".");
    struct bytes file = {allocate(0, 1), 0};
    bool done = folder_make(folder, error);
    for (size_t i = 0; done && i < json_array_size(blocks); i++)
        done = append_block(json_array_get(blocks, i), &file, error);
    done = done && file_write(path, file.data, file.size, error);
    free(file.data);
    free(folder);
    return done;
}

static FTS *walk(const char *folder)
{
    return memory_checked(fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL), 1, sizeof(FTS));
}

static void remove_other_blocks(json_t *files)
{
    json_t *distinct = distinct_blocks(files);
    FTS *tree = walk(BLOCKS);
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F && !json_object_get(distinct, entry->fts_name))
            unlink(entry->fts_path);
    fts_close(tree);
    json_decref(distinct);
}

bool transfer_write_files(const struct request *request, struct error *error)
{
    const char *path;
    const json_t *blocks;
    json_object_foreach (request->files, path, blocks) {
        if (!write_file(path, blocks, error))
            return false;
    }
    remove_other_blocks(request->files);
    return true;
}

static bool send_file(const char *path, const char *name, struct error *error)
{
    struct bytes file = {0};
    bool sent = file_read(path, SIZE_MAX - 1, &file, error)
                && channel_send(json_pack("{s:s, s:I}", "file", name, "size", (json_int_t)file.size), file.data,
                                file.size, error);
    free(file.data);
    return sent;
}

bool transfer_send_folder(const char *folder, struct error *error)
{
    bool sent = true;
    FTS *tree = walk(folder);
    for (const FTSENT *entry; sent && (entry = fts_read(tree));)
        if (entry->fts_errno)
            sent = fail_system(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_F && entry->fts_level > 0)
            sent = send_file(entry->fts_path, entry->fts_path + strlen(folder) + 1, error);
    fts_close(tree);
    return sent;
}

void transfer_remove_folder(const char *folder)
{
    FTS *tree = walk(folder);
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    fts_close(tree);
}
