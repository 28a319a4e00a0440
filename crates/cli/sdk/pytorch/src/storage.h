// Where a storage is, and the buffer that kernels see it through.
#pragma once
#include <c10/core/TensorImpl.h>

namespace assay {

// One that neither Python nor an extension has made may be on either device, and nothing is refused on its account.
enum class Place { unknown, cpu, mps };

c10::StorageImpl *storage_of(const c10::TensorImpl &tensor);
Place place_of(const c10::StorageImpl *storage);
void set_place(c10::StorageImpl *storage, Place place);

// Tells the buffers which of their bytes operators have written. It comes before kernels run.
void find_unwritten();
// Comes before an operator that uses each of these bytes.
void check_read(c10::StorageImpl &storage, size_t first, size_t end);

}
