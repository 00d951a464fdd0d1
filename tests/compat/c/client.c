// A program that was written for rapidsnark. It proves a witness, and checks the proof.
// Usage: client circuit.zkey witness.wtns verification_key.json
#include <stdio.h>
#include <stdlib.h>

#include "rapidsnark.h"

static char message[512];

static void require(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "%s failed: %s\n", what, message);
    exit(EXIT_FAILURE);
}

// The file's bytes, and a zero after them.
static char* read_file(const char* path, unsigned long long* size) {
    FILE* file = fopen(path, "rb");
    require(file != NULL && fseek(file, 0, SEEK_END) == 0, path);
    *size = (unsigned long long)ftell(file);
    rewind(file);
    char* bytes = calloc(*size + 1, 1);
    require(bytes != NULL && fread(bytes, 1, *size, file) == *size, path);
    fclose(file);
    return bytes;
}

int main(int count, char** arguments) {
    require(count == 4, "reading the arguments");
    unsigned long long witness_size, key_size, proof_size, public_size;
    char* witness = read_file(arguments[2], &witness_size);
    char* key = read_file(arguments[3], &key_size);

    groth16_proof_size(&proof_size);
    int status =
        groth16_public_size_for_zkey_file(arguments[1], &public_size, message, sizeof message);
    require(status == PROVER_OK, "sizing the public inputs");
    char* proof = malloc(proof_size);
    char* inputs = malloc(public_size);

    void* prover;
    status = groth16_prover_create_zkey_file(&prover, arguments[1], message, sizeof message);
    require(status == PROVER_OK, "loading the key");
    status = groth16_prover_prove(prover, witness, witness_size, proof, &proof_size, inputs,
                                  &public_size, message, sizeof message);
    require(status == PROVER_OK, "proving");
    groth16_prover_destroy(prover);

    status = groth16_verify(proof, inputs, key, message, sizeof message);
    require(status == VERIFIER_VALID_PROOF, "verifying");
    puts(proof);
    free(witness);
    free(key);
    free(proof);
    free(inputs);
    return EXIT_SUCCESS;
}
