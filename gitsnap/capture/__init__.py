"""From a work tree to the trees and facts of a snapshot."""
