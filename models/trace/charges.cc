#include "models/trace/charges.h"

#include <utility>

namespace fmsim::models {

struct ChargeTree::Node {
    explicit Node(Branch past) : parent(std::move(past)) {}
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    /// In a loop, as a branch can be longer than the stack is deep.
    ~Node() {
        while (parent.use_count() == 1) parent = std::exchange(parent->parent, nullptr);
    }

    Branch parent;
    Sums sums;
};

void ChargeTree::add(Branch& branch, const Charge& charge, Time time) {
    if (branch.use_count() != 1) {
        if (nodes_.size() >= merge_at_) merge();
        branch = std::make_shared<Node>(std::move(branch));
        nodes_.push_back(branch);
    }
    branch->sums[charge] += time;
}

void ChargeTree::merge() {
    for (const std::weak_ptr<Node>& known : nodes_) {
        const Branch node = known.lock();
        while (node && node->parent.use_count() == 1) {
            Sums& past = node->parent->sums;
            if (past.size() > node->sums.size()) past.swap(node->sums);
            for (const auto& [charge, time] : past) node->sums[charge] += time;
            node->parent = std::exchange(node->parent->parent, nullptr);
        }
    }
    std::erase_if(nodes_, [](const std::weak_ptr<Node>& node) { return node.expired(); });
    merge_at_ = 2 * nodes_.size() + first_merge_at;
}

ChargeTree::Sums ChargeTree::sums_of(const Branch& branch) {
    Sums all;
    for (const Node* node = branch.get(); node; node = node->parent.get()) {
        for (const auto& [charge, time] : node->sums) all[charge] += time;
    }
    return all;
}

}  // namespace fmsim::models
