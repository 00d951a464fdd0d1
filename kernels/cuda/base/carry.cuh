// 32-bit arithmetic through the carry flag. `_out` sets the flag, `_in` consumes it and `_through`
// does both. The statements are volatile so that the compiler keeps each chain in order.
#pragma once

#include "base/base.cuh"

namespace provium::carry {

#define PROVIUM_CARRY_2(name, instruction)                                        \
    INLINE u32 name(u32 a, u32 b) {                                               \
        u32 result;                                                               \
        asm volatile(instruction " %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b)); \
        return result;                                                            \
    }

PROVIUM_CARRY_2(add_out, "add.cc.u32")
PROVIUM_CARRY_2(add_through, "addc.cc.u32")
PROVIUM_CARRY_2(add_in, "addc.u32")
PROVIUM_CARRY_2(sub_out, "sub.cc.u32")
PROVIUM_CARRY_2(sub_through, "subc.cc.u32")
PROVIUM_CARRY_2(sub_in, "subc.u32")
#undef PROVIUM_CARRY_2

// (high, low) += a * b. ptxas makes one wide multiply-add of each pair of instructions.
INLINE void mad_out(u32& low, u32& high, u32 a, u32 b) {
    asm volatile("mad.lo.cc.u32 %0, %2, %3, %0;\n\tmadc.hi.cc.u32 %1, %2, %3, %1;"
                 : "+r"(low), "+r"(high)
                 : "r"(a), "r"(b));
}

INLINE void mad_through(u32& low, u32& high, u32 a, u32 b) {
    asm volatile("madc.lo.cc.u32 %0, %2, %3, %0;\n\tmadc.hi.cc.u32 %1, %2, %3, %1;"
                 : "+r"(low), "+r"(high)
                 : "r"(a), "r"(b));
}

// low += the low half of a * b.
INLINE void mad_low_in(u32& low, u32 a, u32 b) {
    asm volatile("madc.lo.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(a), "r"(b));
}

}  // namespace provium::carry
