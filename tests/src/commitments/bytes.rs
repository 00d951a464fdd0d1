//! The trees and proofs of work of Keccak, BLAKE3 and SHA-256, against Plonky3's.

use anyhow::{Context, Result, ensure};
use p3_baby_bear::BabyBear;
use p3_blake3::Blake3;
use p3_challenger::{GrindingChallenger, SerializingChallenger32, SerializingChallenger64};
use p3_commit::Mmcs;
use p3_goldilocks::Goldilocks;
use p3_keccak::{Keccak256Hash, KeccakF};
use p3_koala_bear::KoalaBear;
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::{MerkleCap, MerkleTreeMmcs};
use p3_sha256::{Sha256, Sha256Compress};
use p3_symmetric::{
    CompressionFunctionFromHasher, CryptographicHasher, PaddingFreeSponge,
    PseudoCompressionFunction, SerializingHasher,
};
use provium::__private::{AnyHash, ByteGrindBackend};
use provium::prelude::*;
use provium::{ByteHash, ByteHashKind, Device, Matrix, MerkleQuery};
use provium_plonky3::Plonky3Field;
use provium_testkit::SplitMix64;

use super::setups::matrix;
use crate::harness::Rig;

const CAP_HEIGHT: usize = 1;

/// An odd width, rows of several of BLAKE3's chunks, and a shorter matrix.
const SHAPES: [(usize, usize); 3] = [(16, 3), (16, 522), (4, 34)];

pub fn trees(rig: &Rig) -> Result<()> {
    let device = &rig.device()?;
    let sponge = PaddingFreeSponge::<_, 25, 17, 4>::new(KeccakF);
    let sponge_tree = MerkleTreeMmcs::<KoalaBear, u64, _, _, 2, 4>::new(
        SerializingHasher::new(sponge),
        CompressionFunctionFromHasher::<_, 2, 4>::new(sponge),
        CAP_HEIGHT,
    );
    let lanes = |lanes: &[u64; 4]| std::array::from_fn(|i| lanes[i / 8].to_le_bytes()[i % 8]);
    compare(device, ByteHashKind::KeccakSponge, &sponge_tree, lanes)?;
    of_bytes::<BabyBear>(device, ByteHashKind::Keccak256, Keccak256Hash, padded(Keccak256Hash))?;
    of_bytes::<KoalaBear>(device, ByteHashKind::Blake3, Blake3, padded(Blake3))?;
    of_bytes::<Goldilocks>(device, ByteHashKind::Sha256, Sha256, padded(Sha256))?;
    of_bytes::<BabyBear>(device, ByteHashKind::Sha256RawNodes, Sha256, Sha256Compress)
}

fn padded<H>(hash: H) -> CompressionFunctionFromHasher<H, 2, 32> {
    CompressionFunctionFromHasher::new(hash)
}

fn of_bytes<F: Plonky3Field>(
    device: &Device,
    kind: ByteHashKind,
    rows: impl CryptographicHasher<u8, [u8; 32]> + Sync,
    nodes: impl PseudoCompressionFunction<[u8; 32], 2> + Sync,
) -> Result<()> {
    let rows = SerializingHasher::new(rows);
    let stock = MerkleTreeMmcs::<F, u8, _, _, 2, 32>::new(rows, nodes, CAP_HEIGHT);
    compare(device, kind, &stock, |&digest| digest)
}

fn compare<F: Plonky3Field, Digest>(
    device: &Device,
    kind: ByteHashKind,
    stock: &impl Mmcs<F, Commitment = MerkleCap<F, Digest>, Proof = Vec<Digest>>,
    bytes_of: fn(&Digest) -> [u8; 32],
) -> Result<()> {
    let random = &mut SplitMix64(5);
    let matrices = SHAPES.map(|(rows, columns)| matrix::<F>(random, rows, columns));
    let (cap, data) = stock.commit(matrices.to_vec());
    let are_same = |ours: &[F::Native], stock: &[Digest]| {
        ByteHash::digest_bytes(ours).into_iter().eq(stock.iter().map(bytes_of))
    };

    let stream = device.stream();
    let views = matrices.iter().map(view).collect::<provium::Result<Vec<_>>>()?;
    let hash = AnyHash::Bytes(ByteHash::new(kind));
    let tree = device.merkle_tree(&stream, &hash, &views, CAP_HEIGHT)?;
    ensure!(are_same(&stream.download(tree.cap())?, cap.roots()), "{kind:?}: the caps differ");
    let path = |index: usize| -> Result<_> {
        let opened = device.open_trees(&stream, &[MerkleQuery::new(&tree, &[], &[index])])?;
        let wanted = stock.open_batch(index, &data).opening_proof;
        ensure!(are_same(&opened[0].siblings, &wanted), "{kind:?}: the paths of {index} differ");
        Ok(wanted)
    };
    path(13)?;

    // The path of leaf 2 has leaf 3, and then the parent of the first two.
    let leaf = |row: usize| {
        let cells = matrices[..2].iter().flat_map(|matrix| matrix.row(row)).flatten();
        hash.hash_row(F::as_native(&cells.collect::<Vec<_>>()))
    };
    let on_host = [leaf(3), hash.hash_nodes(&leaf(0), &leaf(1))].concat();
    ensure!(are_same(&on_host, &path(2)?[..2]), "{kind:?}: one thread's digests differ");
    Ok(())
}

fn view<F: Plonky3Field>(matrix: &RowMajorMatrix<F>) -> provium::Result<Matrix<'_, F::Native>> {
    Matrix::row_major(F::as_native(&matrix.values), matrix.height(), matrix.width())
}

/// Messages of every length up to a few blocks, and some of several of BLAKE3's chunks.
pub fn digests(_: &Rig) -> Result<()> {
    let random = &mut SplitMix64(6);
    for len in (0..300).chain([1023, 1024, 1025, 2049, 7170]) {
        let bytes: Vec<_> = (0..len).map(|_| random.draw() as u8).collect();
        for (kind, wanted) in [
            (ByteHashKind::KeccakSponge, Keccak256Hash.hash_slice(&bytes)),
            (ByteHashKind::Blake3, Blake3.hash_slice(&bytes)),
            (ByteHashKind::Sha256RawNodes, Sha256.hash_slice(&bytes)),
        ] {
            ensure!(kind.digest(&bytes) == wanted, "{kind:?} of {len} bytes differs");
        }
    }
    Ok(())
}

pub fn witnesses(rig: &Rig) -> Result<()> {
    const PREFIX: &[u8] = b"a transcript";
    let device = &rig.device()?;
    let keccak = SerializingChallenger32::<BabyBear, _>::from_hasher(PREFIX.into(), Keccak256Hash);
    let blake3 = SerializingChallenger32::<KoalaBear, _>::from_hasher(PREFIX.into(), Blake3);
    let sha256 = SerializingChallenger64::<Goldilocks, _>::from_hasher(PREFIX.into(), Sha256);
    witness(device, ByteHashKind::KeccakSponge, Keccak256Hash.hash_slice(PREFIX), keccak)?;
    witness(device, ByteHashKind::Blake3, Blake3.hash_slice(PREFIX), blake3)?;
    witness(device, ByteHashKind::Sha256, Sha256.hash_slice(PREFIX), sha256)
}

/// `seed` is the hash of what `stock` has observed.
fn witness<F: Plonky3Field>(
    device: &Device,
    kind: ByteHashKind,
    seed: [u8; 32],
    stock: impl GrindingChallenger<Witness = F> + Clone,
) -> Result<()> {
    const BITS: u32 = 7;
    let found = device.grind_bytes(&device.stream(), kind, &seed, BITS).map(F::from_native)?;
    let passes = |&witness: &F| stock.clone().check_witness(BITS as usize, witness);
    let wanted = (0..).map(F::from_u64).find(passes).context("no witness")?;
    ensure!(found == wanted, "{kind:?}: {found} is not the smallest witness, {wanted}");
    Ok(())
}
