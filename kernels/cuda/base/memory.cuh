// Loads and stores of whole elements, in the widest pieces that they allow.
#pragma once

#include "base/base.cuh"

namespace provium {

// A `T` as the pieces that one instruction moves: the most of 4, 8 or 16 bytes that divides its
// size. Its address must be a multiple of that.
template <class T>
struct Pieces {
    static_assert(sizeof(T) % 4 == 0);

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
    using Piece = typename Of<sizeof(T) % 16 == 0 ? 16 : sizeof(T) % 8 == 0 ? 8 : 4>::Type;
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

// An address that was made from an integer would otherwise get a slower, generic access. There are
// no cache hints: `no_allocate` makes strided passes up to a tenth slower.
INLINE u32 load(const u32* address) {
    u32 piece;
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(piece) : "l"(address) : "memory");
    return piece;
}

INLINE u64 load(const u64* address) {
    u64 piece;
    asm volatile("ld.global.u64 %0, [%1];" : "=l"(piece) : "l"(address) : "memory");
    return piece;
}

INLINE uint4 load(const uint4* address) {
    uint4 piece;
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                 : "l"(address)
                 : "memory");
    return piece;
}

INLINE void store(u32* address, u32 piece) {
    asm volatile("st.global.u32 [%0], %1;" ::"l"(address), "r"(piece) : "memory");
}

INLINE void store(u64* address, u64 piece) {
    asm volatile("st.global.u64 [%0], %1;" ::"l"(address), "l"(piece) : "memory");
}

INLINE void store(uint4* address, uint4 piece) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(piece.x),
                 "r"(piece.y), "r"(piece.z), "r"(piece.w)
                 : "memory");
}

template <class T>
INLINE T load_data(u64 address) {
    return Pieces<T>::gather([&](int i) { return load(Pieces<T>::at(address) + i); });
}

template <class T>
INLINE void store_data(u64 address, const T& value) {
    Pieces<T>::scatter(value, [&](int i, auto piece) { store(Pieces<T>::at(address) + i, piece); });
}

// A `T` of 8 bytes, or a multiple of 16, at an address in the shared window. nvcc 13.0 can hang on
// a pointer that is made from such an address.
template <class T>
INLINE T load_shared(u32 address) {
    static_assert(sizeof(T) == 8 || sizeof(T) % 16 == 0);
    return Pieces<T>::gather([&](int i) {
        typename Pieces<T>::Piece piece;
        if constexpr (sizeof(T) == 8) {
            asm volatile("ld.shared.u64 %0, [%1];" : "=l"(piece) : "r"(address) : "memory");
        } else {
            asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                         : "r"(address + 16 * i)
                         : "memory");
        }
        return piece;
    });
}

template <class T>
INLINE void store_shared(u32 address, const T& value) {
    Pieces<T>::scatter(value, [&](int i, uint4 piece) {
        asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address + 16 * i),
                     "r"(piece.x), "r"(piece.y), "r"(piece.z), "r"(piece.w)
                     : "memory");
    });
}

INLINE void prefetch_to_l2(u64 address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Programmatic dependent launch: a kernel may start while the one before it is finishing. This lets
// the next kernel do so, and waits until the earlier one's results can be read.
INLINE void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;" ::: "memory");
#endif
}

// Entry `index` of a table that no running kernel writes.
template <class T>
INLINE T load_table(u64 table, u32 index) {
    const u64 address = table + u64{index} * sizeof(T);
    return Pieces<T>::gather([&](int i) { return __ldg(Pieces<T>::at(address) + i); });
}

}  // namespace provium
