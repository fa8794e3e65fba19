/* The filter's passes for any processor. */
#include "common/finish/filter_passes.h"

void filter_window_run_plain(struct filter_window *window, struct texel_box box)
{
    run_passes(window, box);
}
