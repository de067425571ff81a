//! CTRU-Prime through its public interface.

/// One module of tests for each parameter set, from functions that are generic over the set.
macro_rules! for_each_set {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => {
        for_each_set!(@in n653, CtruPrime653, $($(#[$attribute])* $test),*);
        for_each_set!(@in n761, CtruPrime761, $($(#[$attribute])* $test),*);
        for_each_set!(@in n1277, CtruPrime1277, $($(#[$attribute])* $test),*);
    };
    (@in $module:ident, $set:ident, $($(#[$attribute:meta])* $test:ident),*) => {
        mod $module {
            $(#[test] $(#[$attribute])* fn $test() { super::$test::<oxtorus_ctru_prime::$set>() })*
        }
    };
}

mod check_values;
mod cpu;
mod gpu;
mod wiping;
