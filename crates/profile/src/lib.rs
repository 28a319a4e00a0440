//! Device profiles: the limits of each modelled GPU.
