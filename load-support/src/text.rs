use alloc::string::String;
use core::ffi::c_char;

/// Copies the text in a C array, up to its first NUL or else its end. Bytes that are not UTF-8
/// become U+FFFD.
#[inline]
pub fn text(array: &[c_char]) -> String {
    // SAFETY: `c_char` is `i8` or `u8`, so the same memory is valid as bytes.
    let bytes = unsafe { core::slice::from_raw_parts(array.as_ptr().cast::<u8>(), array.len()) };
    let text = core::ffi::CStr::from_bytes_until_nul(bytes).map_or(bytes, |text| text.to_bytes());
    String::from_utf8_lossy(text).into_owned()
}
