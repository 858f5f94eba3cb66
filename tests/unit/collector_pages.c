/* The collector's pages. collector_map.c brings their source in, and this file stands for the recording. */
#include <criterion/criterion.h>

#include "core/collector.h"
#include "core/system.h"

static int reports;

void swc_out_of_memory(void) { reports++; }

Test(collector_pages, only_a_refusal_ends_the_recording_and_errno_is_kept)
{
    void *pages = swc_pages_new(1);
    cr_expect(pages && reports == 0);
    swc_pages_free(pages, 1);
    errno = EDOM;
    bool is_refused = !swc_pages_new(SIZE_MAX / 2) && errno == EDOM;
    cr_expect(is_refused && reports == 1);
}
