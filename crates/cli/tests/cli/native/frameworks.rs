//! The habits of the frameworks that stand on Metal.

use super::PROGRAMS;
use crate::support::Folder;

#[test]
fn a_pass_clears_a_reused_buffer_is_named_and_a_nested_encoder_is_one_finding() {
    let (folder, caveat) = (Folder::copy_of(PROGRAMS), "a cache of buffers");
    let cleared = folder.build("frameworks", "").exec("-- ./frameworks clear").exits(0);
    assert!(!cleared.stderr.contains(caveat), "{}", cleared.stderr);
    folder.exec("-- ./frameworks reuse").exits(0).says(&[caveat]);
    let nested = folder.check("-- ./frameworks nest").exits(1);
    assert_eq!(nested.list("findings").len(), 1, "{}", nested.stdout);
}
