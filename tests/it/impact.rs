//! `impact`: what a provider version would break.
