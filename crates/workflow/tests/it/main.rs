//! Workflows in, recipes out.

mod expressions;
