#error "No target compiles this."
