// Loads and stores of whole elements, in the widest pieces that they allow.
#pragma once

#include "base/base.cuh"

namespace provium {

// A `T` as the pieces that one instruction moves: 4, 8 or 16 bytes each.
template <class T>
struct Pieces {
    template <int BYTES, class = void>
    struct Of {
        using Type = uint4;
    };
    template <class Unused>
    struct Of<4, Unused> {
        using Type = u32;
    };
    template <class Unused>
    struct Of<8, Unused> {
        using Type = u64;
    };
    using Piece = typename Of<sizeof(T)>::Type;
    static constexpr int COUNT = sizeof(T) / sizeof(Piece);

    // Builds a `T` from read(0), read(1), ...
    template <class Read>
    static INLINE T gather(Read read) {
        Piece pieces[COUNT];
        unrolled<COUNT>([&](auto i) { pieces[i] = read(i); });
        T whole;
        memcpy(&whole, pieces, sizeof(T));
        return whole;
    }

    // Calls write(i, piece i of `whole`).
    template <class Write>
    static INLINE void scatter(const T& whole, Write write) {
        Piece pieces[COUNT];
        memcpy(pieces, &whole, sizeof(T));
        unrolled<COUNT>([&](auto i) { write(i, pieces[i]); });
    }

    static INLINE Piece* at(u64 address) { return reinterpret_cast<Piece*>(address); }
};

INLINE u32 load_once(const u32* address) {
    u32 piece;
    asm volatile("ld.global.L1::no_allocate.u32 %0, [%1];" : "=r"(piece) : "l"(address) : "memory");
    return piece;
}

INLINE u64 load_once(const u64* address) {
    u64 piece;
    asm volatile("ld.global.L1::no_allocate.u64 %0, [%1];" : "=l"(piece) : "l"(address) : "memory");
    return piece;
}

INLINE uint4 load_once(const uint4* address) {
    uint4 piece;
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                 : "l"(address)
                 : "memory");
    return piece;
}

// Data that is read once. It leaves L1 to the tables, except where two loads share a sector.
template <class T>
INLINE T load_data(u64 address) {
    return Pieces<T>::gather([&](int i) { return load_once(Pieces<T>::at(address) + i); });
}

template <class T>
INLINE void store_data(u64 address, const T& value) {
    auto* const pieces = Pieces<T>::at(address);
    __builtin_assume(__isGlobal(pieces));
    Pieces<T>::scatter(value, [&](int i, auto piece) { pieces[i] = piece; });
}

// Entry `index` of a table that no running kernel writes.
template <class T>
INLINE T load_table(u64 table, u32 index) {
    const u64 address = table + u64{index} * sizeof(T);
    return Pieces<T>::gather([&](int i) { return __ldg(Pieces<T>::at(address) + i); });
}

}  // namespace provium
