// Times sppark's transforms on resident, column-major data. It holds one request at a time. A
// function returns NULL, or the message of its error, which lives until the next call.

#include <cuda_runtime.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <stdexcept>
#include <string>

#if defined(FEATURE_BABY_BEAR)
#include <ff/baby_bear.hpp>
#elif defined(FEATURE_GOLDILOCKS)
#include <ff/goldilocks.hpp>
#else
#include <ff/alt_bn128.hpp>
#endif
#include <ntt/ntt.cuh>

#define PEER_EXPORT extern "C" __attribute__((visibility("default")))

// The forward transform starts in natural order, the inverse ends in it, and the LDE does both.
struct Request {
    enum : uint32_t { FORWARD, INVERSE, EXTEND } operation;
    uint32_t log_rows;
    uint32_t columns;
    uint32_t natural_output;
};

namespace {

constexpr uint32_t MAX_STREAMS = 8;

// Deriving gives access to the step that spreads coefficients and moves them to the coset at once.
struct Transforms : NTT {
    static void run(const Request& request, stream_t& stream, fr_t* input, fr_t* output) {
        using Order = InputOutputOrder;
        auto transform = [&](fr_t* data, uint32_t log_rows, Order order, Direction direction) {
            Base_dev_ptr(stream, data, log_rows, order, direction, Type::standard);
        };
        if (request.operation == Request::FORWARD) {
            Order order = request.natural_output ? Order::NN : Order::NR;
            transform(input, request.log_rows, order, Direction::forward);
        } else if (request.operation == Request::INVERSE) {
            transform(input, request.log_rows, Order::RN, Direction::inverse);
        } else {
            transform(input, request.log_rows, Order::NR, Direction::inverse);
            auto powers = NTTParameters::all()[stream.id()].partial_group_gen_powers;
            LDE_launch(stream, output, input, powers, request.log_rows, 1);
            transform(output, request.log_rows + 1, Order::RN, Direction::forward);
        }
    }
};

using Memory = std::unique_ptr<fr_t, cudaError_t (*)(void*)>;
using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

Memory allocate(size_t elements) {
    void* memory;
    CUDA_OK(cudaMalloc(&memory, elements * sizeof(fr_t)));
    return {static_cast<fr_t*>(memory), cudaFree};
}

Event timing_event() {
    cudaEvent_t event;
    CUDA_OK(cudaEventCreate(&event));
    return {event, cudaEventDestroy};
}

struct Loaded {
    Request request;
    size_t rows = size_t{1} << request.log_rows;
    size_t output_rows = request.operation == Request::EXTEND ? 2 * rows : rows;
    // The input, and after it the output of an LDE.
    Memory memory =
        allocate((request.operation == Request::EXTEND ? 3 : 1) * rows * request.columns);
    Event start = timing_event(), end = timing_event();
    event_t joined;
    std::deque<stream_t> streams;

    explicit Loaded(const Request& request) : request(request) {}

    fr_t* input(uint32_t column) const { return memory.get() + column * rows; }

    fr_t* output(uint32_t column) const {
        return input(request.operation == Request::EXTEND ? request.columns + 2 * column : column);
    }
};

std::unique_ptr<Loaded> loaded;

template <class Work>
const char* guarded(Work work) {
    static std::string message;
    try {
        select_gpu(0);
        work();
        return nullptr;
    } catch (const std::exception& error) {
        message = error.what();
        return message.c_str();
    }
}

Loaded& current() {
    if (!loaded) throw std::logic_error("no request is loaded");
    return *loaded;
}

}  // namespace

// Allocates the request's matrices, and fills its input by repeating `period` elements.
PEER_EXPORT const char* peer_load(const Request* request, const void* pattern, size_t period) {
    return guarded([&] {
        loaded = std::make_unique<Loaded>(*request);
        while (loaded->streams.size() < MAX_STREAMS) loaded->streams.emplace_back(0);
        char* input = reinterpret_cast<char*>(loaded->input(0));
        size_t bytes = loaded->rows * request->columns * sizeof(fr_t);
        size_t filled = std::min(period * sizeof(fr_t), bytes);
        if (filled == 0) throw std::invalid_argument("the input is empty");
        CUDA_OK(cudaMemcpy(input, pattern, filled, cudaMemcpyHostToDevice));
        for (; filled < bytes; filled *= 2) {
            size_t more = std::min(filled, bytes - filled);
            CUDA_OK(cudaMemcpy(input + filled, input, more, cudaMemcpyDeviceToDevice));
        }
        // The tables are made on streams of sppark's own, which ours do not wait for.
        NTTParameters::all(false);
        NTTParameters::all(true);
        CUDA_OK(cudaDeviceSynchronize());
    });
}

// Transforms every column, taking `count` streams in turn, and gives the time between events.
PEER_EXPORT const char* peer_run(uint32_t count, float* milliseconds) {
    return guarded([&] {
        Loaded& state = current();
        auto& streams = state.streams;
        count = std::clamp(count, 1u, MAX_STREAMS);
        streams[0].record(state.start.get());
        for (uint32_t i = 1; i < count; i++) streams[i].wait(state.start.get());
        for (uint32_t column = 0; column < state.request.columns; column++) {
            stream_t& stream = streams[column % count];
            Transforms::run(state.request, stream, state.input(column), state.output(column));
        }
        for (uint32_t i = 1; i < count; i++) {
            streams[i].record(state.joined);
            streams[0].wait(state.joined);
        }
        streams[0].record(state.end.get());
        CUDA_OK(cudaEventSynchronize(state.end.get()));
        CUDA_OK(cudaEventElapsedTime(milliseconds, state.start.get(), state.end.get()));
    });
}

// Downloads one column of the output.
PEER_EXPORT const char* peer_read_column(uint32_t column, void* target) {
    return guarded([&] {
        Loaded& state = current();
        if (column >= state.request.columns) throw std::out_of_range("there is no such column");
        size_t bytes = state.output_rows * sizeof(fr_t);
        CUDA_OK(cudaMemcpy(target, state.output(column), bytes, cudaMemcpyDeviceToHost));
    });
}

PEER_EXPORT void peer_unload() {
    loaded.reset();
}
