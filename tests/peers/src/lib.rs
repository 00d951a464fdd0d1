//! The build script does this package's work: it compiles `shim.cu` into one shared library for each
//! field, in `$OUT_DIR/libraries`.
