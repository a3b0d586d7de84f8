//! A map from owners whose clones share what they have not changed.
//!
//! A function has a state at each of its branches, so whole copies would take quadratic time. The
//! libraries of persistent maps that can also compare two quickly would add a tenth to a cold build.

use std::rc::Rc;

use super::holding::Holding;
use super::state::{Owner, OwnerKind};
use crate::check::flow::VarId;

const OWNERS_IN_A_PAGE: usize = 64;

type Entry = (Owner, Holding);

/// The pages are in order, and so are the entries of each. None is empty.
#[derive(Clone, Default)]
pub struct Pages(Vec<Rc<Vec<Entry>>>);

impl Pages {
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|page| page.iter())
    }

    pub fn last(&self) -> Option<Owner> {
        Some(self.0.last()?.last()?.0)
    }

    pub fn get(&self, owner: Owner) -> Option<&Holding> {
        let page = &self.0[self.find_page(owner).ok()?];
        Some(&page[find_entry(page, owner).ok()?].1)
    }

    pub fn insert(&mut self, owner: Owner, held: Holding) {
        let page = match self.find_page(owner) {
            Ok(at) => Rc::make_mut(&mut self.0[at]),
            Err(at) => return self.0.insert(at, Rc::new(vec![(owner, held)])),
        };
        match find_entry(page, owner) {
            Ok(at) => page[at].1 = held,
            Err(at) => page.insert(at, (owner, held)),
        }
    }

    pub fn remove(&mut self, owner: Owner) {
        if let Ok(page) = self.find_page(owner)
            && let Ok(at) = find_entry(&self.0[page], owner)
        {
            match self.0[page].len() {
                1 => _ = self.0.remove(page),
                _ => _ = Rc::make_mut(&mut self.0[page]).remove(at),
            }
        }
    }

    /// Its entries that `other` lacks, or has with another value.
    pub fn changes_from(&self, other: &Self) -> Vec<&Entry> {
        let mut changes = Vec::new();
        let mut theirs = other.0.iter().peekable();
        for page in &self.0 {
            let start = page_start(page[0].0);
            while theirs.next_if(|it| it[0].0 < start).is_some() {}
            if theirs.next_if(|it| Rc::ptr_eq(it, page)).is_none() {
                changes.extend(
                    page.iter()
                        .filter(|(owner, held)| other.get(*owner) != Some(held)),
                );
            }
        }
        changes
    }

    fn find_page(&self, owner: Owner) -> Result<usize, usize> {
        self.0
            .binary_search_by_key(&page_start(owner), |page| page_start(page[0].0))
    }
}

fn find_entry(page: &[Entry], owner: Owner) -> Result<usize, usize> {
    page.binary_search_by_key(&owner, |(owner, _)| *owner)
}

/// The least owner that could share a page with this one.
fn page_start(mut owner: Owner) -> Owner {
    use OwnerKind::*;
    let (Var(VarId(number)) | Borrowed(number) | Room(number) | Hops(number) | Staged(number)
    | Forgotten(number)) = &mut owner.kind;
    *number -= *number % OWNERS_IN_A_PAGE;
    owner
}
