//! The layouts of Rust's types, and the C++ assertions that CUDA's types have the same.

use crate::declare::mirror;

/// A type that CUDA defines too. `mirror!` implements this.
pub trait Mirrored {
    const LAYOUT: &'static Layout;
}

pub struct Layout {
    pub bytes: usize,
    pub parts: Parts,
}

pub enum Parts {
    Opaque,
    /// The layout of an array's elements.
    Elements(&'static Layout),
    /// The name, offset and layout of each field.
    Fields(&'static [(&'static str, usize, &'static Layout)]),
    /// The name and value of each variant.
    Variants(&'static [(&'static str, u64)]),
}

/// The [`Parts`] of `Self`. The patterns refuse a list that leaves one out.
macro_rules! parts {
    (opaque) => {
        $crate::check::Parts::Opaque
    };
    (struct $($field:ident)*) => {{
        let _ = |Self { $($field: _),* }: Self| ();
        $crate::check::Parts::Fields(const {
            &[$((
                stringify!($field),
                std::mem::offset_of!(Self, $field),
                $crate::check::layout_of_field(|whole: &Self| &whole.$field),
            )),*]
        })
    }};
    (enum $($variant:ident)*) => {{
        let _ = |($(Self::$variant)|*): Self| ();
        $crate::check::Parts::Variants(&[$((stringify!($variant), Self::$variant as u64)),*])
    }};
}
pub(crate) use parts;

pub const fn layout_of_field<Whole, T: Mirrored>(_field: fn(&Whole) -> &T) -> &'static Layout {
    T::LAYOUT
}

mirror! {
    opaque u8 {}
    opaque u16 {}
    opaque u32 {}
    opaque u64 {}
}

impl<T: Mirrored, const N: usize> Mirrored for [T; N] {
    const LAYOUT: &'static Layout =
        &Layout { bytes: size_of::<Self>(), parts: Parts::Elements(T::LAYOUT) };
}

impl Layout {
    /// The conditions, in C++, under which the type `whole` has this layout.
    pub fn conditions(&self, whole: &str) -> Vec<String> {
        let mut conditions = vec![format!("sizeof({whole}) == {}", self.bytes)];
        self.add_parts(whole, "", 0, &mut conditions);
        conditions
    }

    /// Adds the conditions on the parts of the member `path` of `whole`, which lies at `offset`.
    fn add_parts(&self, whole: &str, path: &str, offset: usize, conditions: &mut Vec<String>) {
        let mut add_member = |layout: &Self, path: &str, offset: usize| {
            conditions.push(format!("offsetof({whole}, {path}) == {offset}"));
            conditions.push(format!("sizeof({whole}::{path}) == {}", layout.bytes));
            layout.add_parts(whole, path, offset, conditions);
        };
        match self.parts {
            // An array of words may be cut into words of another size, or be a struct with methods.
            Parts::Opaque | Parts::Elements(Self { parts: Parts::Opaque, .. }) => {}
            Parts::Elements(element) => add_member(element, &format!("{path}[0]"), offset),
            Parts::Fields(fields) => {
                let dot = if path.is_empty() { "" } else { "." };
                for &(name, within, layout) in fields {
                    add_member(layout, &format!("{path}{dot}{name}"), offset + within);
                }
            }
            Parts::Variants(variants) => conditions.extend(variants.iter().map(|(name, value)| {
                format!("u64(decltype({whole}::{path})::{}) == {value}", upper_snake_case(name))
            })),
        }
    }
}

fn upper_snake_case(camel_case: &str) -> String {
    let mut name = String::new();
    for letter in camel_case.chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}
