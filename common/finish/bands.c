#include "common/finish/bands.h"

void *bands_begin(const struct task_inputs *inputs, size_t *count)
{
    *count = (inputs->layout->pages[bands_page(inputs)].height + BAND_ROWS - 1) / BAND_ROWS;
    return duplicate(inputs, 1, sizeof *inputs);
}

struct texel_box band_box(const struct task_inputs *inputs, size_t band, int above, int below)
{
    struct page page = inputs->layout->pages[bands_page(inputs)];
    int top = (int)band * BAND_ROWS - above, bottom = ((int)band + 1) * BAND_ROWS + below;
    return (struct texel_box){0, top > 0 ? top : 0, (int)page.width,
                              bottom < (int)page.height ? bottom : (int)page.height};
}
