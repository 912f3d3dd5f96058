#include "formats/soft.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

static bool take_integer(const char **text, int64_t *integer)
{
    uint32_t size;
    *text += strspn(*text, " ");
    bool negative = **text == '-';
    *text += negative;
    if (!text_take_number(text, INT32_MAX, &size))
        return false;
    *text += strspn(*text, " ");
    *integer = negative ? -(int64_t)size : size;
    return true;
}

static bool take_sign(const char **text, char sign)
{
    bool found = **text == sign;
    *text += found;
    return found;
}

/* Counts up from `low`, which is one of the numbers. */
static void include(struct soft_range *range, int64_t low, int64_t high, int64_t step)
{
    if (low < 1)
        low += (step - low) / step * step;
    if (low > high)
        return;
    range->least = range->least ? MIN(range->least, (uint32_t)low) : (uint32_t)low;
    range->most = MAX(range->most, (uint32_t)(high - (high - low) % step));
}

static bool take_triplet(const char **text, uint32_t limit, struct soft_range *range)
{
    int64_t first, last, step = 1;
    if (!take_integer(text, &first))
        return false;
    last = first;
    if (take_sign(text, ':') &&
        (!take_integer(text, &last) || (take_sign(text, ':') && !take_integer(text, &step))))
        return false;
    if (step > 0 && first <= last)
        include(range, first, MIN(last, limit), step);
    else if (step < 0 && first >= last)
        include(range, last + (first - last) % -step, MIN(first, limit), -step);
    else
        return false;
    return true;
}

bool soft_parse(const char *text, uint32_t limit, struct soft_range *range, struct error *error)
{
    const char *rest = text;
    bool sound;
    *range = (struct soft_range){0};
    do
        sound = take_triplet(&rest, limit, range);
    while (sound && take_sign(&rest, ','));
    return (sound && !*rest) ||
           FAIL(error, STATUS_USAGE, "expected counts such as 1,2:10:2, not '%.60s'", text);
}
