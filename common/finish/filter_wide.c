/* On x86-64 this file alone is compiled with AVX2. */
#include "common/finish/filter_passes.h"

void filter_window_run_wide(struct filter_window *window, struct texel_box box)
{
    run_passes(window, box);
}
