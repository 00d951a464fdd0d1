// Jumps to a slot's function with the caller's arguments untouched. No function of the driver takes
// more than two floating-point numbers.

    .section .note.GNU-stack, "", %progbits
    .text
    .balign 4
    .globl provium_enter
    .hidden provium_enter
    .type provium_enter, %function
provium_enter:
#ifdef __x86_64__
    mov (%r11), %rax
    test %rax, %rax
    jnz 1f
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .endr
    sub $24, %rsp
    movsd %xmm0, (%rsp)
    movsd %xmm1, 8(%rsp)
    mov %r11, %rdi
    call provium_find
    movsd (%rsp), %xmm0
    movsd 8(%rsp), %xmm1
    add $24, %rsp
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .endr
1:  jmp *%rax
#else
    ldar x16, [x9]
    cbnz x16, 1f
    stp x29, x30, [sp, #-96]!
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    stp d0, d1, [sp, #80]
    mov x0, x9
    bl provium_find
    mov x16, x0
    ldp d0, d1, [sp, #80]
    ldp x6, x7, [sp, #64]
    ldp x4, x5, [sp, #48]
    ldp x2, x3, [sp, #32]
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #96
1:  br x16
#endif
