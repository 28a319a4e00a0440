//! The one type of handle, and the properties that are read through it.

use std::any::{Any, type_name};

use metal_assay::{CommandBuffer, Device, Error, Metal4CommitFeedback, Result};
use serde_json::json;

use crate::call::Call;
use crate::foreign::{OwnedText, Text, null};
use crate::{generated, reflection};

/// A device, or anything that was made from one.
pub struct Object {
    value: Box<dyn Any + Send + Sync>,
    type_name: &'static str,
    pub device: Device,
}

/// A new object, or null.
pub type Made = Option<Box<Object>>;

impl Object {
    pub fn made<T: Send + Sync + 'static>(device: &Device, value: T) -> Made {
        Some(Box::new(Self { value: Box::new(value), type_name: short_name::<T>(), device: device.clone() }))
    }

    /// Wraps another object of its device.
    pub fn sibling<T: Send + Sync + 'static>(&self, value: T) -> Made {
        Self::made(&self.device, value)
    }

    pub fn as_a<T: 'static>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }

    pub fn get<T: 'static>(&self) -> Result<&T> {
        given(Some(self))
    }

    fn lacks(&self, property: &str) -> Error {
        Error::Usage(format!("an object of type {} has no property `{property}`", self.type_name))
    }
}

/// Returns an argument that must not be null.
pub fn given<T: 'static>(object: Option<&Object>) -> Result<&T> {
    expect(object, short_name::<T>(), Object::as_a)
}

/// Returns what `view` makes of an argument, which must be a `name` and not null.
pub fn expect<'a, T: ?Sized>(object: Option<&'a Object>, name: &str, view: fn(&Object) -> Option<&T>) -> Result<&'a T> {
    let object = object.ok_or_else(|| null(&format!("an object of type {name}")))?;
    view(object).ok_or_else(|| Error::Usage(format!("expected an object of type {name}, not {}", object.type_name)))
}

fn short_name<T>() -> &'static str {
    type_name::<T>().rsplit("::").next().unwrap_or_default()
}

/// Gives up an object, if it is not null. What uses it may keep it alive, as in Metal.
#[unsafe(no_mangle)]
pub extern "C" fn assay_release(call: &mut Call, object: Option<Box<Object>>) {
    let device = object.as_ref().map(|object| object.device.clone());
    call.run(device.as_ref(), || {
        drop(object);
        Ok(())
    });
}

/// An integer or a flag, by the name of Metal's property, such as `threadExecutionWidth`. For a size, its width.
#[unsafe(no_mangle)]
pub extern "C" fn assay_get(call: &mut Call, object: Option<&Object>, property: Text) -> u64 {
    call.on_any(object, |object| {
        let property = property.get()?;
        generated::number(object, &property).ok_or_else(|| object.lacks(&property))
    })
}

/// Any other property, as JSON, such as the `name` of a device, the `functionNames` of a library, the `arguments`
/// or `functionConstants` of a function, or the `error` of a command buffer or of a commit's feedback.
#[unsafe(no_mangle)]
pub extern "C" fn assay_describe(call: &mut Call, object: Option<&Object>, property: Text) -> OwnedText {
    call.on_any(object, |object| {
        let value = match property.get()?.as_str() {
            "arguments" => reflection::arguments(object.get()?),
            "functionConstants" => reflection::constants(object.get()?),
            "error" => {
                let error = match object.as_a::<Metal4CommitFeedback>() {
                    Some(feedback) => feedback.error(false).map(|(code, message)| (code.0.cast_unsigned(), message)),
                    None => object.get::<CommandBuffer>()?.error(false).map(|(code, message)| (code.0, message)),
                };
                json!(error.map(|(code, message)| json!({ "code": code, "message": message })))
            }
            other => generated::json(object, other).ok_or_else(|| object.lacks(other))?,
        };
        Ok(value.to_string().into())
    })
}

/// Sets what findings call a buffer, a texture or a function table. Other objects have no use for a label.
#[unsafe(no_mangle)]
pub extern "C" fn assay_set_label(call: &mut Call, object: Option<&Object>, label: Text) {
    call.on_any(object, |object| {
        let label = label.get()?;
        generated::as_allocation(object).inspect(|allocation| allocation.set_label(&label));
        Ok(())
    });
}
