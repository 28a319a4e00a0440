//! The few calls that each program here makes.

use bytemuck::Pod;
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, Buffer, BufferUsages, ComputePass, ComputePipeline};

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    pub fn with(required_features: wgpu::Features) -> Self {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
        assert_eq!(adapter.get_info().backend, wgpu::Backend::Metal);
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Self { device, queue }
    }

    pub fn buffer<T: Pod>(&self, label: &str, values: &[T]) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some(label),
            contents: bytemuck::cast_slice(values),
            usage: usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        })
    }

    pub fn pipeline(&self, label: &str, source: &str) -> ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: None,
            module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Binds the resources in order, and submits what `dispatch` encodes.
    pub fn run(
        &self,
        pipeline: &ComputePipeline,
        resources: &[BindingResource],
        dispatch: impl FnOnce(&mut ComputePass),
    ) {
        let entries: Vec<_> = (0..)
            .zip(resources.iter().cloned())
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group =
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        dispatch(&mut pass);
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("staging"),
            size: buffer.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None);
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., Result::unwrap);
        self.queue.submit(Some(encoder.finish()));
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).unwrap())
    }

    /// The sum of each 256 values, by a tree in workgroup memory whose steps `barrier` separates.
    pub fn block_sums(&self, values: &[u32], barrier: &str) -> Vec<u32> {
        let pipeline = self
            .pipeline("block sums", &include_str!("block_sums.wgsl").replace("workgroupBarrier(); // step", barrier));
        let blocks = values.len() / 256;
        let (values, sums) = (self.buffer("values", values), self.buffer("sums", &vec![0u32; blocks]));
        let resources = [values.as_entire_binding(), sums.as_entire_binding()];
        self.run(&pipeline, &resources, |pass| pass.dispatch_workgroups(blocks as u32, 1, 1));
        self.read(&sums)
    }
}
