//! The fragments that the original's callers match, in the messages of the calls that it shares with C.

/// Ours, and the original's.
const FRAGMENTS: [(&str, &str); 7] = [
    ("Chunk::copy failed", "copy failed"),
    ("Chunk::queue_copy failed", "copyAsync failed"),
    ("Chunk::texture failed", "TextureBinding::bind failed"),
    ("size mismatch: the destination has ", "size mismatch: dst.size()="),
    ("out of memory on the host", "out of memory, std::bad_alloc"),
    ("a texture needs device memory", "a texture needs kDLCUDA device memory"),
    ("the call is host-only", "the call is host-only, as all are in AETHER_CPP_MODE"),
];

/// A message as C++ gives it.
pub(crate) fn reword(message: &str) -> String {
    FRAGMENTS.iter().fold(message.to_owned(), |message, (ours, theirs)| message.replace(ours, theirs))
}
