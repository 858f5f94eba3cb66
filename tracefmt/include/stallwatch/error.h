/* The one error type. A call that can fail returns NULL on success, or an error that the caller owns. */
#ifndef STALLWATCH_ERROR_H
#define STALLWATCH_ERROR_H

#include "stallwatch/api.h"

SW_BEGIN_DECLS

struct sw_error;

/* The message names the file and the cause, and has no final newline. */
SW_API struct sw_error *sw_error_new(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
SW_API const char *sw_error_message(const struct sw_error *error);
SW_API void sw_error_free(struct sw_error *error);

SW_END_DECLS

#endif
