/* Mends a leak in libpmix's packing of a job's description. */
#include "brood-pmix/internals/private.h"

static pmix_bfrops_module_t *library_packer, tidy_packer;

/* libpmix packs keys and values into a buffer, moves the bytes out of that into an
 * object, packs the object, and forgets it. Emptying the object is safe in a version that frees it
 * too. */
static pmix_status_t pack_tidily(pmix_buffer_t *buffer, const void *values, int32_t count,
                                 pmix_data_type_t type)
{
    static const pmix_buffer_t *filled;
    static const char *filling;
    pmix_status_t status = library_packer->pack(buffer, values, count, type);
    pmix_byte_object_t *object = (pmix_byte_object_t *)values;
    if (type == PMIX_BYTE_OBJECT && filled && object->bytes == filling && !filled->base_ptr) {
        free(object->bytes);
        *object = (pmix_byte_object_t){0};
    }
    filled = type == PMIX_KVAL ? buffer : NULL;
    filling = buffer->base_ptr;
    return status;
}

/* Each version of the protocol has its packer. The ranks of a DVM seldom use more than one. */
void use_tidy_packer(pmix_namespace_t *job)
{
    if (!library_packer) {
        library_packer = job->compat.bfrops;
        tidy_packer = *library_packer;
        tidy_packer.pack = pack_tidily;
    }
    if (job->compat.bfrops == library_packer)
        job->compat.bfrops = &tidy_packer;
}
