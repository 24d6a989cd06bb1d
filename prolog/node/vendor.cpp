#include "node/vendor.hpp"

#include <algorithm>

namespace torch_env::node {
namespace {

const Vendor* last_vendor = nullptr;

}  // namespace

Vendor::Vendor(const VendorDeclaration& declaration) noexcept
    : VendorDeclaration(declaration), earlier(last_vendor) {
    last_vendor = this;
}

const std::vector<const Vendor*>& all_vendors() {
    static const std::vector<const Vendor*> sorted = [] {
        std::vector<const Vendor*> vendors;
        for (const Vendor* vendor = last_vendor; vendor != nullptr; vendor = vendor->earlier) {
            vendors.push_back(vendor);
        }
        std::ranges::sort(vendors, {}, &Vendor::stack);
        return vendors;
    }();
    return sorted;
}

const VendorDeclaration& vendor_of(Stack stack) {
    static const VendorDeclaration none;
    const auto vendor = std::ranges::find(all_vendors(), stack, &Vendor::stack);
    return vendor == all_vendors().end() ? none : **vendor;
}

}  // namespace torch_env::node
