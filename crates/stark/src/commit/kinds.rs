//! The kinds of commitment that a proof makes. They differ only in how a hiding scheme masks them.

use provium::{DeviceStream, Error, Matrix, MatrixMut, Result};

use super::{Commitment, Evaluations, KeptEvaluations, Meanwhile, OwnedEvaluations, Secrecy};
use crate::hiding::Masker;
use crate::keeping::Keeping;
use crate::{Scheme, StarkField};

impl<F: StarkField> Scheme<F> {
    /// Commits to the LDEs of `traces`, and waits for the cap. A hiding scheme masks them first: each
    /// then has twice the rows, on the coset with its shift.
    ///
    /// # Errors
    ///
    /// There is no matrix, one is empty, a height is no power of two, is too large for the field or is
    /// too small to hide, memory ran out, or the device failed. So it is for every kind of commitment.
    pub fn commit(
        &self,
        stream: &DeviceStream,
        traces: &[Evaluations<'_, F>],
    ) -> Result<Commitment<F>> {
        self.commit_keeping(stream, traces, &Keeping::whole(), &mut || ())
    }

    pub(crate) fn commit_keeping(
        &self,
        stream: &DeviceStream,
        traces: &[Evaluations<'_, F>],
        keeping: &Keeping<F>,
        meanwhile: Meanwhile<'_>,
    ) -> Result<Commitment<F>> {
        let masked = self.masker(stream, traces)?.map(|masker| masker.mask_traces(traces, keeping));
        let masked = masked.transpose()?;
        let views =
            masked.as_ref().map(|all| Vec::from_iter(all.iter().map(KeptEvaluations::view)));
        let inputs = views.as_deref().unwrap_or(traces);
        Commitment::new(
            stream,
            (self, keeping),
            inputs,
            self.fri.log_blowup,
            Secrecy::Private,
            meanwhile,
        )
    }

    /// Commits to preprocessed traces, which are public, and may be opened any number of times.
    ///
    /// # Errors
    ///
    /// As for [`commit`](Self::commit).
    pub fn commit_preprocessed(
        &self,
        stream: &DeviceStream,
        traces: &[Evaluations<'_, F>],
    ) -> Result<Commitment<F>> {
        let whole = &Keeping::whole();
        match self.masker(stream, traces)? {
            Some(masker) => {
                self.commit_owned(stream, &masker.pad_traces(traces)?, whole, Secrecy::Public)
            }
            None => Commitment::new(
                stream,
                (self, whole),
                traces,
                self.fri.log_blowup,
                Secrecy::Public,
                &mut || (),
            ),
        }
    }

    /// Commits to the chunks of each of `quotients`.
    ///
    /// # Errors
    ///
    /// As for [`chunk_ldes`](Self::chunk_ldes).
    pub fn commit_quotients(
        &self,
        stream: &DeviceStream,
        quotients: &[Vec<Evaluations<'_, F>>],
    ) -> Result<Commitment<F>> {
        self.commit_quotients_keeping(stream, quotients, &Keeping::whole())
    }

    pub(crate) fn commit_quotients_keeping(
        &self,
        stream: &DeviceStream,
        quotients: &[Vec<Evaluations<'_, F>>],
        keeping: &Keeping<F>,
    ) -> Result<Commitment<F>> {
        if self.masking.is_none() {
            return self.commit_keeping(stream, &quotients.concat(), keeping, &mut || ());
        }
        let mut masked = Vec::new();
        for chunks in quotients {
            masked.extend(self.masked_chunks(stream, chunks)?.into_iter().flatten());
        }
        self.commit_owned(stream, &masked, keeping, Secrecy::Private)
    }

    /// The LDEs of one quotient's chunks, for [`commit_ldes`](Self::commit_ldes). Each is written to
    /// what `allocate` gives for the base-2 logarithm of its rows, and for its columns.
    ///
    /// # Errors
    ///
    /// A hiding scheme has fewer than two chunks, or ones of different shapes or on the same coset; or as
    /// for [`commit`](Self::commit).
    pub fn chunk_ldes<T>(
        &self,
        stream: &DeviceStream,
        chunks: &[Evaluations<'_, F>],
        allocate: impl Fn(usize, usize) -> Result<T>,
        view: impl Fn(&mut T) -> Result<MatrixMut<'_, F>>,
    ) -> Result<Vec<T>> {
        let masked = self.masked_chunks(stream, chunks)?;
        let chunks = match &masked {
            Some(masked) => masked.iter().map(OwnedEvaluations::view).collect(),
            None => chunks.to_vec(),
        };
        let mut ldes = Vec::new();
        for chunk in chunks {
            let mut lde = allocate(chunk.log_lde_rows(self.fri.log_blowup)?, chunk.columns())?;
            chunk.write_lde(stream, view(&mut lde)?)?;
            ldes.push(lde);
        }
        Ok(ldes)
    }

    /// Commits to matrices that are LDEs already, and that a hiding scheme has masked.
    ///
    /// # Errors
    ///
    /// One is shorter than the blow-up, or as for [`commit`](Self::commit).
    pub fn commit_ldes(
        &self,
        stream: &DeviceStream,
        ldes: &[Matrix<'_, F>],
    ) -> Result<Commitment<F>> {
        let inputs: Vec<_> = ldes.iter().copied().map(Evaluations::of_lde).collect();
        for input in &inputs {
            if input.log_lde_rows(0)? < self.fri.log_blowup {
                return Err(Error::invalid("commit: an LDE is shorter than the blow-up"));
            }
            self.check_budget(input.rows() >> self.log_growth(), 1)?;
            if self.masking.is_some_and(|masking| input.columns() < masking.random_codewords) {
                return Err(Error::invalid("commit: an LDE lacks the scheme's random columns"));
            }
        }
        Commitment::new(stream, (self, &Keeping::whole()), &inputs, 0, Secrecy::Private, &mut || ())
    }

    /// Commits to a randomiser for each trace of 2 to the power of `log_rows` rows, if the scheme hides.
    ///
    /// # Errors
    ///
    /// As for [`commit`](Self::commit).
    pub fn commit_randomizers(
        &self,
        stream: &DeviceStream,
        log_rows: &[usize],
    ) -> Result<Option<Commitment<F>>> {
        self.commit_randomizers_keeping(stream, log_rows, &Keeping::whole())
    }

    pub(crate) fn commit_randomizers_keeping(
        &self,
        stream: &DeviceStream,
        log_rows: &[usize],
        keeping: &Keeping<F>,
    ) -> Result<Option<Commitment<F>>> {
        let Some(masker) = self.masker(stream, &[])? else { return Ok(None) };
        log_rows.iter().try_for_each(|&log_rows| self.check_trace_height(log_rows, 1))?;
        let heights: Vec<_> = log_rows.iter().map(|log_rows| 2 << log_rows).collect();
        self.commit_owned(stream, &masker.randomizers(&heights)?, keeping, Secrecy::Private)
            .map(Some)
    }

    /// `None` unless the scheme hides. Then `inputs` are checked before anything is drawn for them.
    fn masker<'a>(
        &'a self,
        stream: &'a DeviceStream,
        inputs: &[Evaluations<'_, F>],
    ) -> Result<Option<Masker<'a>>> {
        let Some(masking) = self.masking else { return Ok(None) };
        for input in inputs {
            input.log_lde_rows(self.log_growth())?;
            self.check_budget(input.rows(), 1)?;
        }
        Ok(Some(Masker { stream, masking, generator: &self.generators.masks }))
    }

    fn masked_chunks(
        &self,
        stream: &DeviceStream,
        chunks: &[Evaluations<'_, F>],
    ) -> Result<Option<Vec<OwnedEvaluations<F>>>> {
        let Some(masker) = self.masker(stream, chunks)? else { return Ok(None) };
        let shape = |chunk: &Evaluations<'_, F>| (chunk.rows(), chunk.columns());
        let coset = |chunk: &Evaluations<'_, F>| chunk.coset_shift().power(chunk.rows() as u64);
        let cosets: hashbrown::HashSet<_> = chunks.iter().map(coset).collect();
        if chunks.len() < 2
            || chunks.iter().any(|chunk| shape(chunk) != shape(&chunks[0]))
            || cosets.len() < chunks.len()
            || cosets.contains(&F::default())
        {
            return Err(Error::invalid(
                "hiding: a quotient needs two chunks at least, of one shape and on different cosets",
            ));
        }
        masker.mask_chunks(chunks).map(Some)
    }

    fn commit_owned(
        &self,
        stream: &DeviceStream,
        matrices: &[OwnedEvaluations<F>],
        keeping: &Keeping<F>,
        secrecy: Secrecy,
    ) -> Result<Commitment<F>> {
        let inputs: Vec<_> = matrices.iter().map(OwnedEvaluations::view).collect();
        Commitment::new(stream, (self, keeping), &inputs, self.fri.log_blowup, secrecy, &mut || ())
    }
}
