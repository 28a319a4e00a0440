//! The dynamic libraries and function tables of a job, and what a dispatch links to its kernel.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use metal_assay::{
    CompileOptions, ComputePipelineDescriptor, ComputePipelineState, Device, DynamicLibrary, Function,
    FunctionDescriptor, Library, LinkedFunctions, VisibleFunctionTable,
};

use super::file::JobFile;
use super::node::{Mistake, Name, Node, Result, Table};
use super::{Job, Stop, define, typed};

/// What may stand beside `dispatch`: first the lists of functions.
pub const KEYS: &[&str] = &[
    "functions",
    "private_functions",
    "binary_functions",
    "added_binary_functions",
    "preloaded_libraries",
    "max_call_stack_depth",
];

/// The `[libraries]` table.
#[derive(Default)]
pub struct Libraries<'a>(Vec<(&'a str, DynamicLibrary)>);

impl<'a> Libraries<'a> {
    /// Each is compiled with the job's `options`, and its own `defines` too.
    pub(super) fn make(
        file: &JobFile,
        device: &Device,
        root: &Table<'a>,
        options: &CompileOptions,
    ) -> std::result::Result<Self, Stop> {
        let mut made = Self::default();
        let mut listed = root.each("libraries", |name, node| Ok((name, node.table()?)))?;
        listed.sort_by_key(|(name, _)| name.span.start);
        for (name, table) in listed {
            table.allow(&["source", "install_name", "defines", "link"])?;
            let sources = file.existing_paths(table.require("source")?)?;
            let install_name = table.optional("install_name", Node::name)?.map_or(name.text, |given| given.text);
            let options = CompileOptions {
                defines: [options.defines.clone(), table.each("defines", define)?].concat(),
                install_name: Some(install_name.into()),
                libraries: made.named(&table, "link")?,
                ..options.clone()
            };
            let make = || device.make_dynamic_library(&device.make_library_from_files(&sources, &options)?);
            made.0.push((name.text, file.calling(&name.span, make)?));
        }
        Ok(made)
    }

    /// The libraries that the list under `key` names.
    pub fn named(&self, table: &Table, key: &str) -> Result<Vec<DynamicLibrary>> {
        let known = || self.0.iter().map(|(name, library)| (*name, library.clone()));
        table.get(key).into_iter().flat_map(Node::items).map(|node| node.name()?.choose("library", known())).collect()
    }
}

/// What a dispatch links, as the job says it. Dispatches that say the same share a pipeline.
#[derive(PartialEq, Eq, Hash)]
pub struct Links {
    /// The functions under each of the first four [`KEYS`].
    lists: [Vec<Specialized>; 4],
    preloaded: Vec<String>,
    max_call_stack_depth: Option<usize>,
}

/// A function with the values of its constants, by index.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Specialized {
    pub name: String,
    specialized_name: Option<String>,
    pub constants: Vec<(u32, Vec<u8>)>,
}

impl Specialized {
    /// `details` may have `constants` and `specialized_name`.
    pub(super) fn read(
        job: &Job,
        library: &Library,
        name: Name,
        details: Option<&Table>,
    ) -> std::result::Result<Self, Stop> {
        let plain = job.file.calling(&name.span, || library.make_function(name.text))?;
        let mut function = Self { name: name.text.into(), specialized_name: None, constants: Vec::new() };
        let Some(details) = details else { return Ok(function) };
        let declared = plain.function_constants();
        function.specialized_name = details.optional("specialized_name", Node::name)?.map(|name| name.text.into());
        function.constants = details.each("constants", |key, node| {
            let by_name = declared.iter().map(|constant| (constant.name.as_str(), constant));
            let constant = typed::find_constant(declared, key.text)
                .map_or_else(|| key.choose("function constant", by_name), Ok)?;
            Ok((constant.index, typed::encode_constant(node, constant)?))
        })?;
        Ok(function)
    }

    pub fn make(&self, library: &Library, compile_to_binary: bool) -> metal_assay::Result<Function> {
        let (name, specialized_name) = (self.name.clone(), self.specialized_name.clone());
        let mut descriptor = FunctionDescriptor { name, specialized_name, compile_to_binary, ..Default::default() };
        for (index, bytes) in &self.constants {
            descriptor.constant_values.set_at_index(bytes, *index);
        }
        library.make_function_with_descriptor(&descriptor)
    }
}

/// A pipeline, and the functions that it may have handles for.
#[derive(Clone)]
pub struct Pipeline {
    pub state: ComputePipelineState,
    pub kernel: Specialized,
    pub is_linked: bool,
    pub max_call_stack_depth: Option<usize>,
    functions: Vec<Function>,
}

impl Links {
    fn is_empty(&self) -> bool {
        self.lists.iter().all(Vec::is_empty) && self.preloaded.is_empty()
    }

    pub(super) fn read(job: &Job, library: &Library, step: &Table) -> std::result::Result<Self, Stop> {
        let mut lists: [Vec<_>; 4] = Default::default();
        for (list, key) in lists.iter_mut().zip(KEYS) {
            for node in step.get(key).into_iter().flat_map(Node::items) {
                let details = node.table().ok();
                details.as_ref().map(|table| table.allow(&["name", "specialized_name", "constants"])).transpose()?;
                let name = details.as_ref().map_or(Ok(node), |table| table.require("name"))?.name()?;
                list.push(Specialized::read(job, library, name, details.as_ref())?);
            }
        }
        let preloaded = step.get("preloaded_libraries").into_iter().flat_map(Node::items);
        let preloaded = preloaded.map(|node| Ok(node.name()?.text.into())).collect::<Result<_>>()?;
        Ok(Self { lists, preloaded, max_call_stack_depth: step.optional("max_call_stack_depth", Node::unsigned)? })
    }

    pub(super) fn make_pipeline(
        &self,
        job: &Job,
        library: &Library,
        step: &Table,
        kernel: &Specialized,
        indirect: bool,
    ) -> std::result::Result<Pipeline, Stop> {
        let function = kernel.make(library, false)?;
        let make = |list: usize| {
            self.lists[list].iter().map(|one| one.make(library, list >= 2)).collect::<metal_assay::Result<Vec<_>>>()
        };
        let linked_functions =
            LinkedFunctions { functions: make(0)?, private_functions: make(1)?, binary_functions: make(2)? };
        let (added, defaults) = (make(3)?, ComputePipelineDescriptor::default());
        let functions = [&linked_functions.functions[..], &linked_functions.binary_functions, &added].concat();
        let descriptor = ComputePipelineDescriptor {
            support_indirect_command_buffers: indirect,
            linked_functions,
            preloaded_libraries: job.libraries.named(step, "preloaded_libraries")?,
            support_adding_binary_functions: !added.is_empty(),
            max_call_stack_depth: self.max_call_stack_depth.unwrap_or(defaults.max_call_stack_depth),
            ..defaults
        };
        let mut state = job.device.make_compute_pipeline_state_with_descriptor(&function, &descriptor)?;
        if !added.is_empty() {
            state = state.make_compute_pipeline_state_with_additional_binary_functions(&added)?;
        }
        let (is_linked, max_call_stack_depth) = (!self.is_empty(), self.max_call_stack_depth);
        Ok(Pipeline { state, kernel: kernel.clone(), is_linked, max_call_stack_depth, functions })
    }
}

/// An entry of `[tables]`. It is made by the pipeline of the first dispatch that binds it.
#[derive(Clone)]
pub struct FunctionTable(Rc<Listed>);

struct Listed {
    name: String,
    /// The function of each entry, or `None` for a null entry.
    entries: Vec<Option<(String, Range<usize>)>>,
    made: OnceCell<VisibleFunctionTable>,
}

impl FunctionTable {
    pub fn read(name: &Name, node: Node) -> Result<Self> {
        let entry = |node: Node| match node.name() {
            Ok(name) => Ok(Some((name.text.into(), name.span))),
            Err(_) if node.unsigned::<u64>().is_ok_and(|number| number == 0) => Ok(None),
            Err(_) => Err(node.expected("the name of a visible function, or 0 for none")),
        };
        let entries = node.items().into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self(Rc::new(Listed { name: name.text.into(), entries, made: OnceCell::new() })))
    }

    /// `None` if no dispatch binds it.
    pub fn made(&self) -> Option<&VisibleFunctionTable> {
        self.0.made.get()
    }

    /// `node` is what binds it.
    pub fn make(&self, file: &JobFile, pipeline: &Pipeline, node: Node) -> Result<&VisibleFunctionTable> {
        if let Some(table) = self.made() {
            return Ok(table);
        }
        let handle = |(name, span): &(String, Range<usize>)| {
            let function = pipeline.functions.iter().find(|function| function.name() == name);
            function.and_then(|function| pipeline.state.function_handle(function)).ok_or_else(|| {
                let kernel = pipeline.state.function().name();
                Mistake::new(span.clone(), format!("the pipeline of `{kernel}` has no handle for `{name}`"))
                    .help("list it in `functions` or `binary_functions` of the dispatch that binds this table")
            })
        };
        let handles =
            self.0.entries.iter().map(|entry| entry.as_ref().map(handle).transpose()).collect::<Result<Vec<_>>>()?;
        let fill = || {
            let table = pipeline.state.make_visible_function_table(handles.len())?;
            table.set_label(&self.0.name);
            handles.iter().enumerate().try_for_each(|(index, handle)| table.set_function(handle.as_ref(), index))?;
            Ok(table)
        };
        let table =
            file.calling(&node.span(), fill).map_err(|error: metal_assay::Error| node.mistake(error.to_string()))?;
        Ok(self.0.made.get_or_init(|| table))
    }
}
