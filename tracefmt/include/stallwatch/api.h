/* What all headers of the library share, and the rules by which they grow.
 *
 * - Functions and the numbers of enumerators stay. A later library may hand out enumerators that these headers lack.
 *   Only SW_KIND_END, SW_COLL_OP_END, SW_DEF_KIND_END, SW_PARADIGM_END and SW_ROLE_END change: each is one more
 *   than the last that these headers know, so test a number against it before using it as an index.
 * - Structures keep their size and their fields' places, unless their comment says otherwise. New fields take the
 *   place of those named `reserved`, and 0 in them means what the library did before. So set up a structure that you
 *   pass in with an initialiser, and never name or read `reserved`.
 * - If memory runs out, every part but the writer prints a line and ends the program with status 2. */
#ifndef STALLWATCH_API_H
#define STALLWATCH_API_H

#define SW_API __attribute__((visibility("default")))

// clang-format off
#ifdef __cplusplus
#define SW_BEGIN_DECLS extern "C" {
#define SW_END_DECLS }
#else
#define SW_BEGIN_DECLS
#define SW_END_DECLS
#endif
// clang-format on

#endif
