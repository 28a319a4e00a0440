//! Gives each instruction a position that a report can quote, and each variable its name.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use assay_module::{Error, LIBRARY};

use crate::assembly::Assembly;
use crate::folder::{self, Folder};

/// In the path of each of Apple's standard headers.
const STANDARD_HEADERS: &str = "/include/metal/";

/// Keeps the module's line tables, or else points into its disassembly. Gives the files that it has written.
pub fn add(
    assembly: &mut Assembly,
    folder: &Folder,
    name: &str,
    sources: Option<&[u8]>,
) -> Result<Vec<PathBuf>, Error> {
    let files = if assembly.code.iter().any(|line| line.starts_with("define ") && line.contains(" !dbg !")) {
        locate_sources(assembly, folder, sources)?
    } else {
        let path = folder.disassembly(name);
        folder::write(&path, assembly.code.join("\n").as_bytes())?;
        point_into(assembly, &path);
        vec![path]
    };
    name_variables(assembly);
    Ok(files)
}

fn locate_sources(assembly: &mut Assembly, folder: &Folder, sources: Option<&[u8]>) -> Result<Vec<PathBuf>, Error> {
    let file_in = |line: &str| {
        let (node, fields) = line.split_once(" = !DIFile(")?;
        let mut strings = fields.split('"').skip(1).step_by(2).map(unescaped);
        let (name, directory) = (strings.next()?, strings.next()?);
        Some((node.to_owned(), directory.join(name)))
    };
    let paths = Vec::from_iter(assembly.metadata.iter().filter_map(|line| Some(file_in(line)?.1)));
    let is_standard = |path: &Path| path.to_string_lossy().contains(STANDARD_HEADERS);
    let wanted = Vec::from_iter(paths.into_iter().filter(|path| !is_standard(path)));
    let copies = sources.map(|archive| folder.unpack(archive, &wanted)).transpose()?.unwrap_or_default();
    for line in &mut assembly.metadata {
        let Some((node, path)) = file_in(line) else { continue };
        let path = match path.file_name() {
            Some(name) if is_standard(&path) => Path::new(LIBRARY).join(name),
            _ => copies.get(&path).cloned().unwrap_or(path),
        };
        *line = format!("{node} = {}", file_node(&path));
    }
    Ok(copies.into_values().collect())
}

fn point_into(assembly: &mut Assembly, disassembly: &Path) {
    let file = assembly.add_node(&file_node(disassembly));
    let unit = format!("distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: {file}, emissionKind: FullDebug)");
    let (unit, mut scope) = (assembly.add_node(&unit), String::new());
    assembly.metadata.push(format!("!llvm.dbg.cu = !{{{unit}}}"));
    let mut code = std::mem::take(&mut assembly.code);
    for (line, number) in code.iter_mut().zip(1..) {
        if let Some(head) = line.strip_suffix('{').filter(|line| line.starts_with("define ")) {
            scope = assembly.add_node(&format!(
                "distinct !DISubprogram(name: \"\", scope: {file}, file: {file}, line: {number}, \
                 type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: {unit})"
            ));
            *line = format!("{head}!dbg {scope} {{");
        // The cases of a `switch` have lines of their own, and it ends with a bracket.
        } else if line.starts_with("  ") && !line.starts_with("   ") && !line.ends_with('[') {
            let column = line.find(" = ").filter(|_| line.starts_with("  %")).map_or(3, |at| at + 4);
            *line += &format!(", !dbg !DILocation(line: {number}, column: {column}, scope: {scope})");
        }
    }
    assembly.code = code;
}

fn name_variables(assembly: &mut Assembly) {
    let mut code = std::mem::take(&mut assembly.code);
    for line in code.iter_mut().filter(|line| !line.contains(", !dbg !")) {
        let Some(name) = line.strip_prefix('@').and_then(|rest| declared_name(rest.split_once(' ')?.0)) else {
            continue;
        };
        let variable = assembly.add_node(&format!("distinct !DIGlobalVariable(name: \"{name}\", isDefinition: false)"));
        *line += &format!(", !dbg !DIGlobalVariableExpression(var: {variable}, expr: !DIExpression())");
    }
    assembly.code = code;
}

/// The last name in a mangled symbol, as `tile` in `_ZZ4gemmPU9MTLdevicefE4tile_0`. Demanglers lack Apple's qualifiers.
fn declared_name(symbol: &str) -> Option<&str> {
    let mangled = symbol.strip_prefix("_Z")?.split('.').next()?;
    let numbered = mangled.rsplit_once('_').filter(|(_, number)| number.len() == 1).map(|(before, _)| before);
    [Some(mangled), mangled.strip_suffix('E'), numbered].into_iter().flatten().find_map(|text| {
        let is_counted = |&start: &usize| {
            let (before, name) = text.split_at_checked(start).unwrap_or_default();
            before.ends_with(&name.len().to_string()) && name.starts_with(|first: char| !first.is_ascii_digit())
        };
        (1..text.len()).rev().find(is_counted).map(|start| &text[start..])
    })
}

fn file_node(path: &Path) -> String {
    let escaped = String::from_iter(path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:02X}")));
    format!("!DIFile(filename: \"{escaped}\", directory: \"\")")
}

/// LLVM writes a backslash twice, and any other special byte as a backslash and two digits.
fn unescaped(string: &str) -> PathBuf {
    let string = string.replace("\\\\", "\\5C");
    let mut pieces = string.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_has_the_last_name_of_its_symbol() {
        let symbols =
            ["_ZZ4gemmPU9MTLdevicefE4tile_0", "_ZZ1kIiLs512EEvjE8tgp_idxs.1", "_ZL5table", "_ZN3app2piE", "plain"];
        assert_eq!(symbols.map(declared_name), [Some("tile"), Some("tgp_idxs"), Some("table"), Some("pi"), None]);
    }
}
