//! Apple's C++ library makes a `pair` of a `tuple` of two. GNU's does so only from C++23 on.

use std::{fs, io};

use crate::native::overlay::Overlay;
use crate::native::platform::{contains, pattern};

/// It has a folder for each version of GNU's library.
const LIBRARIES: &str = "/usr/include/c++";

const CONVERSION: &str = "$0
#if __cplusplus >= 201402L && !defined(__cpp_lib_tuple_like) && !defined(__glibcxx_tuple_like)
public:
  template <class _U1, class _U2, enable_if_t<is_convertible<const _T1 &, _U1>::value && is_convertible<const _T2 &, _U2>::value, int> = 0>
  constexpr operator pair<_U1, _U2>() const & { return {_Inherited::_M_head(*this), _Tuple_impl<1, _T2>::_M_head(_Inherited::_M_tail(*this))}; }
  template <class _U1, class _U2, enable_if_t<is_convertible<_T1, _U1>::value && is_convertible<_T2, _U2>::value, int> = 0>
  constexpr operator pair<_U1, _U2>() && {
    return {static_cast<_T1 &&>(_Inherited::_M_head(*this)), static_cast<_T2 &&>(_Tuple_impl<1, _T2>::_M_head(_Inherited::_M_tail(*this)))};
  }
private:
#endif
";

pub fn may_convert(text: &[u8]) -> bool {
    contains(text, "pair") && contains(text, "tuple")
}

/// Gives the tuple of two a conversion, which changes nothing of its layout.
pub fn add_conversion(overlay: &mut Overlay) -> io::Result<()> {
    let class = pattern(r"class tuple<_T1, _T2> : public _Tuple_impl<0, _T1, _T2>\s*\{");
    for header in fs::read_dir(LIBRARIES).into_iter().flatten().flatten().map(|it| it.path().join("tuple")) {
        if let Ok(text) = fs::read(&header) {
            overlay.replace(&header, &class.replace(&text, CONVERSION.as_bytes()))?;
        }
    }
    Ok(())
}
