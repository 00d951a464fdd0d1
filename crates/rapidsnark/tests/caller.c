// Calls every function of the library with circuit.zkey, witness.wtns and verification_key.json,
// and writes proof.json and public.json.
#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <pthread.h>
#include <rapidsnark.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define CHECK(condition)                                                          \
    do {                                                                          \
        if (!(condition)) {                                                       \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, message); \
            exit(1);                                                              \
        }                                                                         \
    } while (0)

#define MESSAGE message, sizeof message
#define OUTPUTS(o) (o).proof, &(o).proof_size, (o).inputs, &(o).inputs_size

typedef unsigned long long Size;

typedef struct {
    char* bytes;
    Size size;
} File;

typedef struct {
    char proof[2048], inputs[2048];
    Size proof_size, inputs_size;
} Outputs;

static const char KEY_PATH[] = "circuit.zkey";
static _Thread_local char message[256];
static File key, witness, verifying_key;
static Size proof_size, inputs_size;

static File read_file(const char* path) {
    struct stat status;
    FILE* stream = fopen(path, "rb");
    CHECK(stream && stat(path, &status) == 0);
    const File file = {calloc(status.st_size + 1, 1), status.st_size};
    CHECK(fread(file.bytes, 1, file.size, stream) == file.size && fclose(stream) == 0);
    return file;
}

static void write_file(const char* path, const char* mode, const char* bytes, Size size) {
    FILE* stream = fopen(path, mode);
    CHECK(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
}

static Outputs with_room(Size for_proof, Size for_inputs) {
    Outputs outputs = {.proof_size = for_proof, .inputs_size = for_inputs};
    memset(outputs.proof, '#', sizeof outputs.proof);
    memset(outputs.inputs, '#', sizeof outputs.inputs);
    return outputs;
}

static Outputs fresh(void) {
    return with_room(proof_size, inputs_size);
}

static void check_valid(const Outputs* outputs) {
    CHECK(strlen(outputs->proof) == outputs->proof_size && !strpbrk(outputs->proof, " \n"));
    CHECK(strlen(outputs->inputs) == outputs->inputs_size && !strpbrk(outputs->inputs, " \n"));
    CHECK(groth16_verify(outputs->proof, outputs->inputs, verifying_key.bytes, MESSAGE) ==
          VERIFIER_VALID_PROOF);
}

static int prove_buffer(Outputs* outputs) {
    return groth16_prover(key.bytes, key.size, witness.bytes, witness.size, OUTPUTS(*outputs),
                          MESSAGE);
}

static int prove_file(Outputs* outputs) {
    return groth16_prover_zkey_file(KEY_PATH, witness.bytes, witness.size, OUTPUTS(*outputs),
                                    MESSAGE);
}

// The contents of a section, whose length is in the eight bytes before them.
static char* section(File file, uint32_t wanted) {
    for (char* at = file.bytes + 12;;) {
        uint32_t id;
        uint64_t length;
        memcpy(&id, at, 4);
        memcpy(&length, at + 4, 8);
        if (id == wanted) return at + 12;
        at += 12 + length;
    }
}

static void sizes(void) {
    Size from_file;
    groth16_proof_size(&proof_size);
    CHECK(groth16_public_size_for_zkey_buf(key.bytes, key.size, &inputs_size, MESSAGE) == 0);
    CHECK(groth16_public_size_for_zkey_file(KEY_PATH, &from_file, MESSAGE) == 0);
    CHECK(from_file == inputs_size && inputs_size % 82 == 4);
    // rapidsnark's callers have this constant.
    if (strstr(verifying_key.bytes, "bn128")) proof_size = 810;
}

static void* prove_every_way(void* prover) {
    Outputs outputs[] = {fresh(), fresh(), fresh()};
    CHECK(prove_buffer(&outputs[0]) == PROVER_OK && prove_file(&outputs[1]) == PROVER_OK);
    CHECK(groth16_prover_prove(prover, witness.bytes, witness.size, OUTPUTS(outputs[2]), MESSAGE) ==
          PROVER_OK);
    for (int i = 0; i < 3; i++) check_valid(&outputs[i]);
    CHECK(strcmp(outputs[0].proof, outputs[1].proof) != 0);
    return NULL;
}

static void threads(void) {
    void* provers[2];
    File copy = read_file(KEY_PATH);
    CHECK(groth16_prover_create(&provers[0], copy.bytes, copy.size, MESSAGE) == PROVER_OK);
    memset(copy.bytes, 0, copy.size);
    free(copy.bytes);
    CHECK(groth16_prover_create_zkey_file(&provers[1], KEY_PATH, MESSAGE) == PROVER_OK);
    pthread_t all[6];
    for (int i = 0; i < 6; i++) {
        CHECK(pthread_create(&all[i], NULL, prove_every_way, provers[i % 2]) == 0);
    }
    for (int i = 0; i < 6; i++) CHECK(pthread_join(all[i], NULL) == 0);
    for (int i = 0; i < 2; i++) groth16_prover_destroy(provers[i]);
    groth16_prover_destroy(NULL);
}

static void short_buffers(void) {
    Outputs outputs = with_room(10, 0);
    CHECK(prove_buffer(&outputs) == PROVER_ERROR_SHORT_BUFFER);
    CHECK(outputs.proof[0] == '#' && outputs.inputs[0] == '#');
    const Size needed = outputs.inputs_size;
    CHECK(prove_buffer(&outputs) == PROVER_OK && outputs.inputs_size + 1 == needed);
    check_valid(&outputs);
    outputs = with_room(proof_size, needed - 1);
    CHECK(prove_file(&outputs) == PROVER_ERROR_SHORT_BUFFER && outputs.inputs_size == needed);
}

// The key keeps its address, and the file its inode, size and time.
static void changed_keys(void) {
    struct stat status;
    CHECK(stat(KEY_PATH, &status) == 0);
    for (int is_whole = 0; is_whole < 2; is_whole++) {
        section(key, 9)[1] ^= 1;
        write_file(KEY_PATH, "r+b", key.bytes, key.size);
        const struct timespec times[] = {status.st_atim, status.st_mtim};
        CHECK(utimensat(AT_FDCWD, KEY_PATH, times, 0) == 0);
        Outputs outputs[] = {fresh(), fresh()};
        const int wanted = is_whole ? PROVER_OK : PROVER_ERROR;
        CHECK(prove_buffer(&outputs[0]) == wanted && prove_file(&outputs[1]) == wanted);
        CHECK(strstr(message, "point 0 of section 9 is not on the curve"));
    }
}

static void bad_witnesses(void) {
    Outputs outputs = fresh();
    section(witness, 2)[32] ^= 1;
    CHECK(prove_buffer(&outputs) == PROVER_ERROR && strstr(message, "does not satisfy"));
    section(witness, 2)[32] ^= 1;

    // A whole file that has only the first value.
    const uint32_t count = 1;
    const uint64_t length = 32;
    File brief = read_file("witness.wtns");
    char* values = section(brief, 2);
    memcpy(section(brief, 1) + 36, &count, 4);
    memcpy(values - 8, &length, 8);
    CHECK(groth16_prover(key.bytes, key.size, brief.bytes, values + 32 - brief.bytes,
                         OUTPUTS(outputs), MESSAGE) == PROVER_INVALID_WITNESS_LENGTH);
    free(brief.bytes);
}

static void bad_arguments(void) {
    Outputs outputs = fresh();
    void* prover = &outputs;
    CHECK(groth16_prover_create_zkey_file(&prover, "absent", MESSAGE) == PROVER_ERROR && !prover);
    CHECK(strstr(message, "absent: it cannot be read"));
    CHECK(groth16_prover_create(NULL, key.bytes, key.size, NULL, 99) == PROVER_ERROR);
    CHECK(groth16_prover_create(&prover, key.bytes, -1, MESSAGE) == PROVER_ERROR);
    CHECK(groth16_prover_create(&prover, key.bytes, key.size / 2, MESSAGE) == PROVER_ERROR);
    CHECK(groth16_public_size_for_zkey_file(KEY_PATH, NULL, MESSAGE) == PROVER_ERROR);
    CHECK(groth16_prover_prove(NULL, witness.bytes, witness.size, OUTPUTS(outputs), MESSAGE) ==
          PROVER_ERROR);
    CHECK(groth16_prover_zkey_file(KEY_PATH, NULL, 0, OUTPUTS(outputs), MESSAGE) == PROVER_ERROR);
    CHECK(groth16_prover_zkey_file(KEY_PATH, witness.bytes, witness.size, outputs.proof, NULL,
                                   outputs.inputs, &outputs.inputs_size, MESSAGE) == PROVER_ERROR);
    groth16_proof_size(NULL);

    char small[] = "########";
    CHECK(groth16_prover_create(&prover, NULL, 0, small, 0) == PROVER_ERROR && small[0] == '#');
    CHECK(groth16_prover_create(&prover, NULL, 0, small, 4) == PROVER_ERROR);
    CHECK(memcmp(small, "the\0####", 8) == 0);
}

static void verdicts(Outputs outputs) {
    CHECK(groth16_verify(outputs.proof, "[", verifying_key.bytes, MESSAGE) == VERIFIER_ERROR);
    CHECK(groth16_verify(NULL, outputs.inputs, verifying_key.bytes, NULL, 0) == VERIFIER_ERROR);
    outputs.inputs[outputs.inputs_size - 3] ^= 1;
    CHECK(groth16_verify(outputs.proof, outputs.inputs, verifying_key.bytes, MESSAGE) ==
          VERIFIER_INVALID_PROOF);
}

int main(void) {
    key = read_file(KEY_PATH);
    witness = read_file("witness.wtns");
    verifying_key = read_file("verification_key.json");
    sizes();
    threads();
    short_buffers();
    changed_keys();
    bad_witnesses();
    bad_arguments();
    Outputs outputs = fresh();
    CHECK(prove_file(&outputs) == PROVER_OK);
    verdicts(outputs);
    write_file("proof.json", "wb", outputs.proof, outputs.proof_size);
    write_file("public.json", "wb", outputs.inputs, outputs.inputs_size);
    return 0;
}
