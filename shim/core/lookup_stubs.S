/*
 * dlsym and dlvsym. The real ones go by their return address (RTLD_NEXT, the caller's own scope), so these ask
 * lookups.c what to do and then jump, or return its answer, leaving the stack as they found it.
 */
    .macro stub name, decide
    .text
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    call \decide
    mov %rdx, %r11
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    test %r11, %r11
    jz 1f
    jmp *%r11
#elif defined(__aarch64__)
    stp x0, x1, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    stp x2, x30, [sp, #16]
    .cfi_rel_offset x30, 24
    bl \decide
    mov x16, x1
    mov x17, x0
    ldp x2, x30, [sp, #16]
    .cfi_restore x30
    ldp x0, x1, [sp], #32
    .cfi_adjust_cfa_offset -32
    cbz x16, 2f
    br x16
2:  mov x0, x17
#endif
1:  ret
    .cfi_endproc
    .size \name, . - \name
    .endm

    stub dlsym, ft_decide_dlsym
    stub dlvsym, ft_decide_dlvsym

    .section .note.GNU-stack, "", %progbits
