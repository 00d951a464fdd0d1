// `forward NAME` defines a function of the driver, which passes its slot to `provium_enter` in a
// register that carries no argument. The linker drops those that nobody calls.
//
// src/driver/jumps.rs defines some of the same names, and the order of a link decides which are
// taken. So a slot starts with that file's jump, if the program has one.

.section .note.GNU-stack, "", %progbits

.macro forward name
    .section .data.\name, "aw", %progbits
    .balign 8
    .weak provium_\name
    .hidden provium_\name
.Lslot_\name:
    .quad provium_\name, .Lname_\name
.Lname_\name:
    .asciz "\name"

    .section .text.\name, "ax", %progbits
    .balign 4
    .weak \name
    .hidden \name
    .type \name, %function
\name:
#ifdef __x86_64__
    lea .Lslot_\name(%rip), %r11
    jmp provium_enter
#else
    adrp x9, .Lslot_\name
    add x9, x9, :lo12:.Lslot_\name
    b provium_enter
#endif
.endm
