//! Draws a dispatch's textures, and what it has left unwritten.

use std::collections::{HashMap, HashSet};

use assay_engine::{ByteSet, Footprint, Outcome};
use assay_module::{Argument, ArgumentKind};
use assay_report::journal::Event;
use assay_report::{Picture, Subject};

use crate::Texture;
use crate::execute::Run;
use crate::execute::bind::Value;
use crate::memory::resource::Allocation;
use crate::memory::{Context, MemoryAccess};

/// Both go by the ids of memories.
#[derive(Default)]
pub(super) struct Pictures {
    textures: HashSet<u32>,
    unwritten: HashMap<u32, ByteSet>,
}

pub(crate) fn add_picture(device: &Context, picture: Picture) {
    device.0.journal.record(|| Event::Drawn(picture.clone()));
    device.0.report.lock().add_picture(picture);
}

impl Pictures {
    pub fn draw(&mut self, run: &Run<'_>, outcome: &Outcome, access: &MemoryAccess<'_>) {
        let writes = |id: u32| {
            let own = outcome.footprints.iter().find(|footprint| footprint.memory == id);
            own.filter(|footprint| !footprint.written.is_empty() || !footprint.atomic_written.is_empty())
        };
        for (argument, value) in run.launch.kernel().arguments.iter().zip(&run.bound.values) {
            let picture = match (argument.kind, value) {
                (ArgumentKind::Texture { index }, Value::Handles(_)) => {
                    let bound = run.launch.arguments.textures.get(&(index as usize)).map(|set| &set.value);
                    let is_new = |id| self.textures.insert(id) || outcome.footprints.is_empty() || writes(id).is_some();
                    bound
                        .filter(|texture| Some(texture.texels().id()).is_some_and(is_new))
                        .map(|it| of_texture(argument, it, access))
                }
                (_, Value::Buffer { allocation, .. }) => {
                    writes(allocation.id()).and_then(|footprint| self.of_buffer(run, argument, allocation, footprint))
                }
                _ => None,
            };
            picture.into_iter().for_each(|picture| add_picture(run.launch.device(), picture));
        }
    }

    fn of_buffer(
        &mut self,
        run: &Run<'_>,
        argument: &Argument,
        buffer: &Allocation,
        footprint: &Footprint,
    ) -> Option<Picture> {
        let is_new = !self.unwritten.contains_key(&buffer.id());
        let missing = self.unwritten.entry(buffer.id()).or_insert_with(|| ByteSet::from(0..buffer.length() as u64));
        let before = missing.count();
        [&footprint.written, &footprint.atomic_written].into_iter().for_each(|written| missing.remove(written));
        let size = argument.data_type.size.max(1);
        let count = (buffer.length() as u64).div_ceil(size);
        // The rows of the data are likely to be as wide as the grid, or a little wider.
        let ([width, height, _], [group, ..]) = (run.shape.grid().threads, run.shape.grid().threads_per_threadgroup);
        let columns =
            (width..width.saturating_add(group)).map(u64::from).find(|&it| height > 1 && count.is_multiple_of(it));
        let runs = missing.ranges().map(|run| run.start / size..run.end.div_ceil(size));
        let subject = Subject::Unwritten(buffer.label().unwrap_or_else(|| argument.name.clone()));
        (missing.count() != before && !(is_new && missing.is_empty()))
            .then(|| Picture::of_elements(subject, count, columns, runs))
    }
}

/// Its first slice at its first level. One channel is grey, and integers run from 0 to 255.
fn of_texture(argument: &Argument, texture: &Texture, access: &MemoryAccess<'_>) -> Picture {
    let (descriptor, pixels) = (texture.descriptor(), texture.load(texture.region(0, 0), access));
    let (format, width) = (descriptor.pixel_format, descriptor.size.width as u64);
    let scale = if format.is_integer() { 1.0 } else { 255.0 };
    let colour = |x: u64, y: u64| {
        let start = (y * width + x) as usize * format.bytes_per_pixel();
        let [red, green, blue, alpha] =
            format.decode(&pixels[start..][..format.bytes_per_pixel()]).map(|it| (it * scale).round() as u8);
        // Many kernels leave alpha at 0, or keep other data there.
        if format.channel_count() == 1 {
            [red.max(if format.name().starts_with("a8") { alpha } else { 0 }); 3]
        } else {
            [red, green, blue]
        }
    };
    let subject = Subject::Texture(texture.label().unwrap_or_else(|| argument.name.clone()));
    Picture::of_pixels(subject, [width, descriptor.size.height as u64], |x, y| {
        let [red, green, blue] = colour(x, y);
        [red, green, blue, u8::MAX]
    })
}
