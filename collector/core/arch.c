/* What arch.h declares, and C cannot say. */
#include "core/arch.h"

#if SWC_SWITCHES_STACKS
__asm__(".pushsection .text\n"
        ".globl swc_call_on_stack\n.hidden swc_call_on_stack\n.type swc_call_on_stack, @function\n"
        "swc_call_on_stack:\n.cfi_startproc\n"
        "    push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n    mov %rdi, %rax\n    mov %rsi, %rdi\n    call *%rax\n"
        "    leave\n.cfi_def_cfa %rsp, 8\n    ret\n.cfi_endproc\n"
        ".size swc_call_on_stack, . - swc_call_on_stack\n.popsection");
#endif
