/* Groth16 proofs for circom circuits, on BN254 and BLS12-381, behind rapidsnark's C interface.
 * Link with -lrapidsnark.
 *
 * Any thread may call any function, and threads may share a prover. No input is kept or read after
 * the call that took it has returned. A null argument is an error, except where it is allowed
 * below.
 *
 * A function that returns a code takes, last, a buffer for a message and its size. After a failure
 * the buffer holds the cause, cut to fit and ended with a zero byte. It may be null.
 *
 * The outputs of a proof are compact JSON, each ended with a zero byte. On entry a size is that of
 * its buffer. On success it becomes the length of the text without that byte. With
 * PROVER_ERROR_SHORT_BUFFER both become sizes that are enough, with it. */
#ifndef PROVIUM_RAPIDSNARK_H
#define PROVIUM_RAPIDSNARK_H

#ifdef __cplusplus
extern "C" {
#endif

#define PROVER_OK 0
#define PROVER_ERROR 1
#define PROVER_ERROR_SHORT_BUFFER 2
#define PROVER_INVALID_WITNESS_LENGTH 3

#define VERIFIER_VALID_PROOF 0
#define VERIFIER_INVALID_PROOF 1
#define VERIFIER_ERROR 2

/* A size that holds any proof. One on BN254 also fits 810 bytes. */
void groth16_proof_size(unsigned long long* proof_size);

/* A size that holds the public inputs of any proof with this key. */
int groth16_public_size_for_zkey_buf(const void* zkey, unsigned long long zkey_size,
                                     unsigned long long* public_size, char* message,
                                     unsigned long long message_size);
int groth16_public_size_for_zkey_file(const char* zkey_path, unsigned long long* public_size,
                                      char* message, unsigned long long message_size);

/* Loads a key, which stays on the GPU until the prover is destroyed. After a failure it is null. */
int groth16_prover_create(void** prover, const void* zkey, unsigned long long zkey_size,
                          char* message, unsigned long long message_size);
int groth16_prover_create_zkey_file(void** prover, const char* zkey_path, char* message,
                                    unsigned long long message_size);

/* Proves the bytes of a .wtns. The proof has been verified. */
int groth16_prover_prove(void* prover, const void* wtns, unsigned long long wtns_size, char* proof,
                         unsigned long long* proof_size, char* public_inputs,
                         unsigned long long* public_size, char* message,
                         unsigned long long message_size);

/* Frees a prover that no call is using. It may be null. */
void groth16_prover_destroy(void* prover);

/* Proves in one call. The most recent keys stay on the GPU, and are recognised by a hash of all
 * their bytes. The environment variable PROVIUM_CACHED_KEYS says how many: 4 by default. */
int groth16_prover(const void* zkey, unsigned long long zkey_size, const void* wtns,
                   unsigned long long wtns_size, char* proof, unsigned long long* proof_size,
                   char* public_inputs, unsigned long long* public_size, char* message,
                   unsigned long long message_size);
int groth16_prover_zkey_file(const char* zkey_path, const void* wtns, unsigned long long wtns_size,
                             char* proof, unsigned long long* proof_size, char* public_inputs,
                             unsigned long long* public_size, char* message,
                             unsigned long long message_size);

/* Checks snarkjs's JSON. The message also says why a proof is invalid. */
int groth16_verify(const char* proof, const char* public_inputs, const char* verification_key,
                   char* message, unsigned long message_size);

#ifdef __cplusplus
}
#endif

#endif
