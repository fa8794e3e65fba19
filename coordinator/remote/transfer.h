/* Moves files between the client and the workspace, which is the working directory. */
#pragma once

#include "coordinator/remote/request.h"

/* Asks for the blocks of the request's files that are not kept from earlier. Each is kept as it arrives, so a broken
 * upload goes on where it stopped. */
bool transfer_receive_blocks(const struct request *request, struct error *error);

/* Writes the request's files from their blocks, and removes all other blocks. */
bool transfer_write_files(const struct request *request, struct error *error);

/* Sends every file under the folder. */
bool transfer_send_folder(const char *folder, struct error *error);
void transfer_remove_folder(const char *folder);
